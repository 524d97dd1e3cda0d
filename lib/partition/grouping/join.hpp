#pragma once

#include "dagcut/partition/grouping.hpp"

namespace dagcut {

/// Joins neighbours of one colour, one edge at a time, wherever that makes no cycle. Each node's
/// `consumers` have higher ids than it has.
///
/// The searches for cycles share a budget that is linear in the graph. If it suffices, no two of
/// the resulting sets could still be joined. If not, it still holds that a region of one colour
/// that lies on no cycle ends up whole.
[[nodiscard]] NodeSets join_neighbours(const Lists<NodeId, NodeId>& consumers,
                                       const Colours& colours);

}  // namespace dagcut
