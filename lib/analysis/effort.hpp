#pragma once

#include <optional>

#include "dagcut/partition/view.hpp"

namespace dagcut {

/// What a node has to do, judging by its operator and shapes.
struct Effort {
  /// A multiply-add counts as two.
  double flops = 0;
  double bytes = 0;
  /// A value whose size is not known, and whose unknown dimensions were counted as 1.
  std::optional<ValueView> guessed{};
};

/// Bodies aside.
[[nodiscard]] Effort effort_of(NodeView node);

}  // namespace dagcut
