#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// Nodes that a compiler only ever sees together. Ascending.
using Unit = std::vector<NodeId>;

struct Culprit {
  /// One unit, or a few that fail together while any fewer do not. Ascending.
  std::vector<NodeId> nodes{};
  std::string cause{};
};

/// Compiles part of a subgraph, and returns the cause if that fails.
using Attempt = std::function<std::optional<std::string>(const Graph&)>;

/// Narrows the failure of `subgraph`, for `cause`, down to some of its `units`, which hold each
/// node once. It finds at least one culprit, and no two share a node. One fault can hide another,
/// so what is left may still fail.
///
/// Cost: O(f log k) attempts for f faults among k units.
[[nodiscard]] std::vector<Culprit> find_culprits(const Graph& subgraph, std::vector<Unit> units,
                                                 std::string cause, const Attempt& attempt);

}  // namespace dagcut
