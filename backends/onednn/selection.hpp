#pragma once

#include <memory>

#include "dagcut/partition/selector.hpp"

namespace dagcut::onednn {

/// Accepts the nodes that have a rule and meet its conditions, and the arithmetic on shapes that
/// only they read and that folds away once the shapes are fixed.
[[nodiscard]] std::unique_ptr<Selector> make_node_selector();

/// Whether an accepted node has work to do, unlike a Reshape or arithmetic on shapes.
[[nodiscard]] bool does_work(NodeView node);

/// See `Compiler::needs_contents`.
[[nodiscard]] bool is_read_when_compiling(const Graph& subgraph, ValueId port);

}  // namespace dagcut::onednn
