#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dagcut/graph/builder.hpp"

namespace dagcut {

/// Builds a changed copy of a graph, and remembers what became of each node and value.
///
/// The caller goes through the nodes in any topological order, and copies each or adds
/// something in its place. Inputs, captures, outputs and order edges are carried over.
class Rewriter {
 public:
  /// Copies the values that no node produces, but for the weights and captures that `drop` names.
  explicit Rewriter(const Graph& source, const std::function<bool(ValueId)>& drop = {});

  [[nodiscard]] GraphBuilder& builder() noexcept { return builder_; }

  /// The new value that stands for `value` of the source.
  [[nodiscard]] ValueId operator[](ValueId value) const noexcept {
    return value == omitted ? omitted : values_[value];
  }
  void map(ValueId value, ValueId replacement) noexcept { values_[value] = replacement; }
  /// Order edges of `node` move to `replacement`. Those of a node never mapped are dropped.
  void map(NodeId node, NodeId replacement) noexcept { nodes_[node] = replacement; }

  /// A copy of `node` that reads the new values, to be changed and passed to `copy`.
  /// It lasts until the next call.
  [[nodiscard]] NodeSpec spec_of(NodeId node);
  /// Adds `spec` in the place of `node`, and maps the node and its outputs.
  NodeId copy(NodeId node, const NodeSpec& spec);
  NodeId copy(NodeId node) { return copy(node, spec_of(node)); }

  [[nodiscard]] Graph finish() &&;

 private:
  Graph source_;
  GraphBuilder builder_;
  IdMap<ValueId, ValueId> values_;
  IdMap<NodeId, NodeId> nodes_;
  std::vector<ValueId> operands_;
};

}  // namespace dagcut
