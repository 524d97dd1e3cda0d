#pragma once

#include <functional>

#include "dagcut/selectors/constraints.hpp"

#include "setting.hpp"

namespace dagcut::backend_file {

/// A table of conditions on a node. One that is switched off, such as `static_shapes = false`,
/// comes back without a `holds`, so that it can override a default.
[[nodiscard]] Constraints read_node_conditions(const Setting& table);

/// A table of conditions on a QuantizeLinear or DequantizeLinear node.
[[nodiscard]] Constraints read_quantisation_conditions(const Setting& table);

/// A table of conditions on the values that cross a boundary.
[[nodiscard]] std::function<bool(const Type&)> read_boundary_conditions(const Setting& table);

[[nodiscard]] ElementType read_element_type(const Setting& name);

/// The items of a list of allowed values. An empty one would refuse everything, so it is refused.
template <class Read>
[[nodiscard]] auto read_allowed(const Setting& list, const Read& read) {
  if (list.items().empty()) list.refuse("allows nothing", "list some values, or remove the key");
  return list.each(read);
}

/// A list of the names of an enumeration's values.
template <class Enum>
[[nodiscard]] std::vector<Enum> read_choices(const Setting& list,
                                             std::span<const std::string_view> names) {
  return read_allowed(list,
                      [&](const Setting& name) { return static_cast<Enum>(name.choice(names)); });
}

}  // namespace dagcut::backend_file
