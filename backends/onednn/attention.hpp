#pragma once

#include <optional>

#include "builder.hpp"

namespace dagcut::onednn {

/// softmax(q k * scale + mask) v. Each has the axes batch, head, row and column, and is not empty;
/// the mask broadcasts. The scores are float32 at any precision, as masks are often its lowest
/// number.
///
/// It takes a few rows of one head at a time through two of oneDNN's primitives. On MiniLM the
/// Graph API's fused attention takes 1.6 to 2 times as long.
[[nodiscard]] View attend(Builder& builder, const View& q, const View& k, const View& v,
                          float scale, const std::optional<View>& mask);

}  // namespace dagcut::onednn
