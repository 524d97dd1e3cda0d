#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/plan.hpp"
#include "dagcut/selectors/constraints.hpp"

// A quantised unit is an operator with the DequantizeLinear (DQ) nodes that feed it and the
// QuantizeLinear (Q) nodes that take its results. Hardware runs them as one integer kernel.

namespace dagcut {

enum class QuantisedForm : std::uint8_t {
  /// Every float result goes to Qs alone, and every float input comes from a DQ, but for constant
  /// scalars and vectors such as a bias.
  full,
  /// Only constants come from DQs. It has no Q.
  weight_only,
  /// Any other operator with a DQ before it and Qs after it, or with two DQs before it.
  partial,
};

enum class Granularity : std::uint8_t { per_tensor, per_channel, per_block };

/// The enumerators' names, in order.
[[nodiscard]] std::span<const std::string_view> quantised_form_names() noexcept;
[[nodiscard]] std::span<const std::string_view> granularity_names() noexcept;

/// Quantised units that a backend runs. Reasons call its constraints "quantised.<name>.forms",
/// "quantised.<name>.weights.bits" and so on.
struct QuantisedRule {
  /// May be empty.
  std::string name{};
  /// If empty, those of the operator set beside the rule.
  std::vector<std::string> operators{};
  /// One of these, such as Relu, may stand between the operator and its Qs.
  std::vector<std::string> followers{};
  /// If empty, any.
  std::vector<QuantisedForm> forms{};
  /// For each Q, and each DQ of a value that is not constant.
  Constraints activations{};
  /// For each DQ of a constant that is not int32.
  Constraints weights{};
  /// For each DQ of an int32 constant.
  Constraints biases{};
  /// Activations and weights all have the same scale and zero point, as for a Reshape.
  bool matching_scales = false;
};

/// Constraints on a Q or DQ node.
namespace constraints {

[[nodiscard]] Constraint quantised_types(std::vector<ElementType> allowed);
[[nodiscard]] Constraint bits(std::vector<std::int64_t> allowed);
[[nodiscard]] Constraint granularity(std::vector<Granularity> allowed);
/// Holds for one scale for the whole tensor. Negative axes count from the back.
[[nodiscard]] Constraint channel_axis(std::vector<std::int64_t> allowed);
/// Holds if there are no blocks.
[[nodiscard]] Constraint block_size(std::vector<std::int64_t> allowed);
/// Each element of the zero point, which is 0 if left out, is one of these. It reads that weight.
[[nodiscard]] Constraint zero_point(const std::vector<std::int64_t>& allowed);
/// The scale and the zero point are the same on every run.
[[nodiscard]] Constraint constant_scale();

}  // namespace constraints

/// How many operators `plan` separates from some of their Q or DQ nodes. Linear time.
[[nodiscard]] std::size_t count_split_quantised_units(const Graph& graph, const Plan& plan);

}  // namespace dagcut
