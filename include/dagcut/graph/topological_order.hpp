#pragma once

#include <cstddef>
#include <expected>
#include <vector>

#include "dagcut/graph/ids.hpp"

namespace dagcut {

/// Each node is a producer of the next, and the last of the first.
struct Cycle {
  std::vector<NodeId> nodes;
};

/// Orders nodes so that each comes after all its `producers`. Nodes keep their order where they
/// can: one moves only to get ahead of the first node that needs it.
///
/// Cost: O(V + E) time, and no recursion.
[[nodiscard]] std::expected<Array<NodeId>, Cycle> topological_order(
    const Lists<NodeId, NodeId>& producers);

/// The same, but each node comes as close as it can to a node that needs it, so that any stretch
/// of the order tends to be connected.
[[nodiscard]] std::expected<Array<NodeId>, Cycle> depth_first_order(
    const Lists<NodeId, NodeId>& producers);

}  // namespace dagcut
