#pragma once

#include <cstddef>
#include <string_view>

#include "dagcut/graph/attributes.hpp"

namespace dagcut::nnvm {

/// The number of dimensions of a node's `kernel`; 0 if it has none that MXNet could run.
[[nodiscard]] std::size_t kernel_rank(const Attributes& attributes);

/// What MXNet 1.9.1 takes for the attributes that a node leaves out. Empty for rare operators.
[[nodiscard]] Attributes defaults_of(std::string_view op, std::size_t kernel_rank);

}  // namespace dagcut::nnvm
