#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut::mxnet {

/// MXNet's depth-first walk from a graph's outputs: a node's inputs, then its control dependencies,
/// then the node. It gives the order of the arguments, and the order in which the nodes run.
class Walk {
 public:
  struct Visitor {
    /// Called for each use of a value that no node produces.
    std::function<void(ValueId)> variable = [](ValueId) {};
    std::function<void(NodeId)> node = [](NodeId) {};
  };

  Walk(const Graph& graph, Visitor visitor)
      : graph_(graph), visitor_(std::move(visitor)), reached_(graph.node_count()) {}

  /// Visits what `output` needs, but for the nodes that earlier calls reached.
  void from(ValueId output);

  [[nodiscard]] bool has_reached(NodeId node) const noexcept { return reached_[node] != 0; }

 private:
  const Graph& graph_;
  Visitor visitor_;
  IdMap<NodeId, std::uint8_t> reached_;
};

/// For each input of a node, how often the file says that it has been written to.
[[nodiscard]] std::vector<std::uint32_t> versions_of(const Graph& graph, NodeId node);

}  // namespace dagcut::mxnet
