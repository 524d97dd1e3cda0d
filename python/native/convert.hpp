#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dagcut/graph/attributes.hpp"
#include "dagcut/partition/limits.hpp"
#include "dagcut/support/interruption.hpp"

#include "errors.hpp"

// Plain data between the two languages. The package's Python code has checked what comes from
// there. All of this needs the GIL, unless it says otherwise.

namespace dagcut::python {

/// Runs `call` with the GIL. What Python raises in it abandons the whole job, and reaches the
/// job's caller as it is.
template <class Call>
auto in_python(const Call& call) try {
  const nb::gil_scoped_acquire gil;
  return call();
} catch (const nb::python_error&) {
  throw Interrupted{std::current_exception()};
}

/// A reference that may be copied and dropped without the GIL.
using Held = std::shared_ptr<const nb::object>;
[[nodiscard]] Held hold(nb::handle object);

/// Something that a module of the package defines.
[[nodiscard]] nb::object imported(const char* module, const char* name);

[[nodiscard]] bool is_true(nb::handle object);

// Bytes that are not UTF-8 cross as surrogates, as they do in file names.
[[nodiscard]] nb::str to_python(std::string_view text);
[[nodiscard]] std::string text_from(nb::handle text);

[[nodiscard]] nb::object to_python(const Type& type);
[[nodiscard]] Type type_from(nb::handle type);

/// A copy as a NumPy array, or None for strings and sparse tensors.
[[nodiscard]] nb::object array_of(const Tensor& tensor);
[[nodiscard]] Tensor tensor_from(nb::handle array);

[[nodiscard]] nb::object value_of(const AttributeValue& value);
[[nodiscard]] nb::dict dict_of(const Attributes& attributes);
[[nodiscard]] AttributeValue attribute_from(nb::handle value);
[[nodiscard]] Attributes attributes_from(nb::handle mapping);

[[nodiscard]] Limits limits_from(nb::handle limits);

template <class Number>
[[nodiscard]] Number number_from(nb::handle number) {
  return nb::cast<Number>(number);
}

template <class Convert, class Item = std::invoke_result_t<Convert, nb::handle>>
[[nodiscard]] std::vector<Item> vector_from(nb::handle items, const Convert& convert) {
  std::vector<Item> converted;
  for (const nb::handle item : items) converted.push_back(convert(item));
  return converted;
}

template <class Convert, class Item = std::invoke_result_t<Convert, nb::handle>>
[[nodiscard]] std::optional<Item> optional_from(nb::handle item, const Convert& convert) {
  if (item.is_none()) return std::nullopt;
  return convert(item);
}

template <class Items, class Convert = std::identity>
[[nodiscard]] nb::list list_of(Items&& items, const Convert& convert = {}) {
  nb::list converted;
  for (const auto& item : items) converted.append(convert(item));
  return converted;
}

}  // namespace dagcut::python
