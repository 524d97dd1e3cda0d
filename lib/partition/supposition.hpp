#pragma once

#include <span>
#include <string>

#include "partition/selection.hpp"

namespace dagcut {

/// Adds to `selection` the nodes of `operators` that it left, as if each had been accepted alone.
/// `open` has the zones that the selection began with. Returns the nodes added; empty if none are.
[[nodiscard]] Colours suppose(const GraphView& view, std::span<const std::string> operators,
                              Colours open, Selection& selection);

}  // namespace dagcut
