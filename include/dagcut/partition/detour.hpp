#pragma once

#include <optional>
#include <vector>

#include "dagcut/partition/grouping.hpp"

namespace dagcut {

/// A path that shows why two subgraphs cannot become one: it leaves one, passes through a node
/// that is in neither, and enters the other.
struct Detour {
  /// Each node feeds the next or, where `through_subgraphs`, may just share a subgraph with it.
  std::vector<NodeId> path{};
  /// If false, the path runs between the two nodes themselves and meets a host node, so no
  /// grouping could join them.
  bool through_subgraphs = false;
};

/// A shortest detour between `a` and `b`, which are in different subgraphs, in either direction.
/// Nothing if their subgraphs could be merged without a cycle. O(V + E) time.
[[nodiscard]] std::optional<Detour> find_detour(const Mirror& mirror, const NodeSets& subgraphs,
                                                NodeId a, NodeId b);

}  // namespace dagcut
