#pragma once

#include <string_view>

#include "dagcut/partition/registry.hpp"

// Including this header keeps these backends in a statically linked program's registry.

namespace dagcut {

/// "fusion": one subgraph for each attention block, each GELU with the MatMul and bias before it,
/// and each convolution with the normalisation and activation after it.
[[nodiscard]] Backend fusion_backend();

/// "in_place": marks each element-wise node that may write its result over one of its inputs.
[[nodiscard]] Backend in_place_backend();

/// The mark: that input's position. ONNX's checker and runtimes skip names that start with "__".
inline constexpr std::string_view in_place_attribute = "__in_place";

}  // namespace dagcut

DAGCUT_USE_BACKEND(fusion);
DAGCUT_USE_BACKEND(in_place);
