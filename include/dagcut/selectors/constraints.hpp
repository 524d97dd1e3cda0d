#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "dagcut/partition/view.hpp"

// Named conditions on one node. What is not known, such as a missing type, fails its condition.

namespace dagcut {

template <class View>
struct Condition {
  /// The same wherever it fails, such as "attributes.group". Reasons quote it.
  std::string name{};
  std::function<bool(View)> holds{};
  /// What was found instead, such as "group is 32". Called only on failure, if someone asks why.
  std::function<std::string(View)> seen{};
  /// The attributes that it reads by name, so that a job can warn of one that no node could have.
  std::vector<std::string> attributes{};
};

using Constraint = Condition<NodeView>;
/// All of them must hold.
using Constraints = std::vector<Constraint>;
/// Becomes a Constraint through `on_data`, `on_input` or `on_output`.
using ValueTest = Condition<ValueView>;

/// Null if all hold.
[[nodiscard]] inline const Constraint* first_failed(NodeView node, const Constraints& constraints) {
  for (const Constraint& constraint : constraints) {
    if (!constraint.holds(node)) return &constraint;
  }
  return nullptr;
}

[[nodiscard]] Reason reason_for(NodeView node, const Constraint& failed);

/// Whether all hold. If not, the node is refused with the reason.
[[nodiscard]] inline bool satisfies(NodeView node, const Constraints& constraints) {
  const Constraint* failed = first_failed(node, constraints);
  return failed == nullptr || node.refuse([&] { return reason_for(node, *failed); });
}

/// Both ends are included.
template <class Number>
struct Range {
  Number min = std::numeric_limits<Number>::lowest();
  Number max = std::numeric_limits<Number>::max();

  [[nodiscard]] bool contains(Number number) const noexcept {
    return min <= number && number <= max;
  }
};

/// What an attribute may be.
struct AllowedValues {
  /// Any, if empty. Numbers are equal if they round to the same float32.
  std::vector<AttributeValue> values{};
  /// For a number, or for each number of a list.
  std::optional<Range<double>> range{};
  /// Whether a node passes that neither states the attribute nor has a default for it.
  bool may_be_absent = false;
};

namespace constraints {

[[nodiscard]] ValueTest element_types(std::vector<ElementType> allowed);
[[nodiscard]] ValueTest rank(Range<std::int64_t> allowed);
[[nodiscard]] ValueTest static_shape();
/// A weight, or computed from weights alone.
[[nodiscard]] ValueTest constant();

/// For every output, and every input that is not constant.
[[nodiscard]] Constraint on_data(const ValueTest& test);
/// An input or output that is left out passes.
[[nodiscard]] Constraint on_input(std::size_t position, const ValueTest& test);
[[nodiscard]] Constraint on_output(std::size_t position, const ValueTest& test);

/// "" and "ai.onnx" both name a format's standard operators.
[[nodiscard]] Constraint domain(std::vector<std::string> allowed);
/// The version of the operator's domain that the graph uses.
[[nodiscard]] Constraint opset(Range<std::int64_t> allowed);

/// Judges the stated value, else the operator's default. For ONNX's convolutions and pools it
/// also knows the defaults that follow from shapes: `kernel_shape`, `strides`, `dilations`, `pads`.
[[nodiscard]] Constraint attribute(const std::string& name, AllowedValues allowed);

/// At least one of the alternatives holds in full.
[[nodiscard]] Constraint either(const std::vector<Constraints>& alternatives);
/// At least one of `excluded` fails.
[[nodiscard]] Constraint unless(const Constraints& excluded);

}  // namespace constraints
}  // namespace dagcut
