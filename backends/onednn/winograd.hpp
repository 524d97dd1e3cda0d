#pragma once

#include <optional>

#include "chain.hpp"

namespace dagcut::onednn {

/// As `add_weighted_chain`, for a 3x3 convolution with at most a ReLU after it, by Winograd's
/// F(2x2, 3x3): Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". It needs 16
/// products for four outputs instead of 36. Nothing, and no step, where that would not pay.
///
/// oneDNN's direct convolution is at the processor's peak, but so is ONNX Runtime's: only less
/// arithmetic is faster. The products themselves are still oneDNN's.
[[nodiscard]] std::optional<BufferId> add_winograd(Program& program, const Chain& chain);

}  // namespace dagcut::onednn
