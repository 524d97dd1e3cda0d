#pragma once

#include <span>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut::onnx_io {

struct Pruned {
  Graph graph{};
  /// For each capture that the graph had.
  std::vector<bool> is_still_captured{};
};

/// Drops the nodes, weights and captures that served only readers that are gone. `abandoned` lists
/// the values that lost a reader. What was dead before stays. Linear time.
[[nodiscard]] Pruned prune(const Graph& graph, std::span<const ValueId> abandoned);

}  // namespace dagcut::onnx_io
