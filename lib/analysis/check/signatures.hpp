#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "dagcut/selectors/pattern.hpp"

// What check-backend knows of common operators: enough to make nodes that selectors believe.
// Every dimension of its values is 4, so that most operators keep the shape.

namespace dagcut::check {

struct Signature {
  /// A letter for each input. A capital one may be left out.
  ///
  /// | `x` data | `e` data or a weight | `m` data or a matrix | `k` a convolution's filter |
  /// | `v` a vector of weights | `s` a scalar weight | `i` int64 weights | `b` boolean data |
  /// | `z` an int8 zero point | `q` int8 data |
  std::string_view inputs = "x";
  std::size_t outputs = 1;
  /// A node has one of these, or none if there are none.
  std::vector<Attributes> attributes{};
  Attributes defaults{};
  /// It needs values of rank 4.
  bool spatial = false;
};

/// Null for an operator that is not a common one.
[[nodiscard]] const Signature* signature_of(std::string_view op);

/// Runs of operators that networks are made of, and that backends therefore look for.
[[nodiscard]] std::span<const Pattern> idioms();

}  // namespace dagcut::check
