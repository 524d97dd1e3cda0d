#pragma once

#include "partition/grouping/phases.hpp"

namespace dagcut {

/// Chooses between the earliest and the latest phase of each node, so that few bytes cross.
///
/// Nodes whose two phases differ are movable. Movable nodes that share no value, order edge or
/// unit cannot affect each other's legality or cost, so each cluster of them goes all early or
/// all late, whichever is cheaper. That is never worse than either extreme. Linear time.
[[nodiscard]] Phases place(const Mirror& mirror, const NodeSets& units, const ValueCosts& costs,
                           EarliestPhases earliest, const Phases& latest);

}  // namespace dagcut
