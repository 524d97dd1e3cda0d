#pragma once

#include "dagcut/graph/graph.hpp"

// Nodes that only pass a value on, which MXNet needs in a partitioned symbol. The reader drops
// them.

namespace dagcut::mxnet {

/// With oneDNN on, MXNet 1.9.1 computes wrong results from subgraphs whose outputs come straight
/// from their operators. A copy of each output avoids that.
[[nodiscard]] Graph with_copied_outputs(const Graph& body);

/// MXNet names an output after its node. So where a fused node of `original` gives one, it passes
/// through a copy with the name of the node inside. `lowered` is `original` with `_CachedOp`s.
[[nodiscard]] Graph with_output_names(const Graph& lowered, const Graph& original);

/// Fusing changes the order of MXNet's walk. If that would break an effect edge, each such edge
/// becomes a data edge: MXNet's oneDNN pass refuses control dependencies outside subgraphs.
[[nodiscard]] Graph with_effects_in_order(const Graph& graph);

}  // namespace dagcut::mxnet
