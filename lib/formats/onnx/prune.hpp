#pragma once

#include <span>

#include "dagcut/graph/graph.hpp"

namespace dagcut::onnx_io {

/// Drops the nodes and weights that served only readers that are gone. `abandoned` lists the
/// values that lost a reader. What was dead before stays. Linear time.
[[nodiscard]] Graph prune(const Graph& graph, std::span<const ValueId> abandoned);

}  // namespace dagcut::onnx_io
