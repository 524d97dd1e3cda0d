#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "dagcut/graph/data.hpp"

// The integer arithmetic with which exported models compute shapes. libonnx's own data
// propagation stops at Div, Equal, Where and Reshape, which every exported transformer uses.

namespace dagcut::onnx_io {

/// The elements of a small int32, int64 or bool tensor. Each is a number, the symbol of a
/// dimension, or unknown.
using Elements = std::vector<Dim>;

/// What is known of a value.
struct Known {
  Type type{};
  std::optional<Elements> elements{};
};

/// Nothing if the tensor is large, external or not of integers.
[[nodiscard]] std::optional<Elements> elements_of(const Tensor& tensor);

/// The value itself, if every element is a number.
[[nodiscard]] std::optional<Tensor> tensor_of(const Known& known);

/// The elements of the one result of a standard operator, as far as they follow from `inputs`, in
/// which an omitted one is null. `result` is its inferred type.
[[nodiscard]] std::optional<Elements> evaluate(const Operator& op, const Attributes& attributes,
                                               std::span<const Known* const> inputs,
                                               const Type& result);

}  // namespace dagcut::onnx_io
