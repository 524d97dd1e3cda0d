#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <vector>

#include "dagcut/selectors/quantised.hpp"

#include "rulebook.hpp"

namespace dagcut::selectors {

[[nodiscard]] inline bool quantises(NodeView node) noexcept { return node.is("QuantizeLinear"); }
[[nodiscard]] inline bool dequantises(NodeView node) noexcept {
  return node.is("DequantizeLinear");
}

/// The integers that a Q makes or a DQ reads.
[[nodiscard]] inline ValueView integers_of(NodeView node) noexcept {
  return quantises(node) ? node.output() : node.input(0);
}

/// Whether two Q or DQ nodes map the same integers to the same floats.
[[nodiscard]] bool have_same_scale(NodeView a, NodeView b);

/// A unit as the graph has it, whether or not a backend runs it. Units share only DQ nodes.
struct QuantisedUnit {
  NodeView op;
  QuantisedForm form = QuantisedForm::full;
  std::optional<NodeView> follower{};
  /// Distinct.
  std::vector<NodeView> dequantisers{};
  std::vector<NodeView> quantisers{};

  /// The operator, then its follower, then the rest.
  [[nodiscard]] std::vector<NodeId> members() const;
  /// Whether anything but the operator needs the result of this one of its DQ nodes.
  [[nodiscard]] bool shares(NodeView dequantiser) const;
};

/// The unit around `op`, if there is one. Its followers are those of all the rules.
[[nodiscard]] std::optional<QuantisedUnit> unit_around(NodeView op, OperatorTable& operators);

/// The first rule that allows the unit, or why the first that lists its operator does not.
/// The reason is a function, so that it costs nothing until someone asks.
[[nodiscard]] std::expected<const Rulebook::UnitRule*, std::function<Reason()>> rule_for(
    const QuantisedUnit& unit, OperatorTable& operators);

}  // namespace dagcut::selectors
