#pragma once

#include "dagcut/partition/view.hpp"

namespace dagcut {

/// What things take in one graph or body, in seconds. Each is finite and not negative.
///
/// A run takes each node's time on its side, one transfer for each value that is used on both
/// sides, and one launch for each subgraph. The graph's inputs and outputs are on the host, and
/// weights are on both sides already.
struct Prices {
  /// A node with bodies stands for all that is in them.
  IdMap<NodeId, double> host{};
  IdMap<NodeId, double> device{};
  IdMap<ValueId, double> transfer{};
  double launch = 0;

  [[nodiscard]] static Prices zero_for(const Graph& graph) {
    return {.host = IdMap<NodeId, double>(graph.node_count()),
            .device = IdMap<NodeId, double>(graph.node_count()),
            .transfer = IdMap<ValueId, double>(graph.value_count())};
  }
};

/// A backend that has one offloads only what pays. "dagcut/analysis/costs.hpp" makes one that
/// estimates times from shapes.
class CostModel {
 public:
  struct Query {
    /// The whole graph, and the graph or body in it to price.
    const Graph& model;
    const GraphView& scope;
    /// What could be offloaded. Only these nodes need a time on the device, and only their
    /// values a time to transfer.
    const Colours& accepted;
    /// The caller's.
    const Attributes& options;
  };

  virtual ~CostModel() = default;

  /// Has an entry for each node and value of the scope.
  [[nodiscard]] virtual Prices prices(const Query& query) = 0;
};

}  // namespace dagcut
