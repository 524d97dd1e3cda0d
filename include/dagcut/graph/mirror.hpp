#pragma once

#include <cstddef>
#include <span>

#include "dagcut/graph/ids.hpp"

namespace dagcut {

class Graph;

/// For each node, the nodes that must run before it. They all have lower ids.
using Dag = Lists<NodeId, NodeId>;

/// The wiring of any dataflow graph whose nodes are numbered in a topological order.
struct Wiring {
  /// What each node reads. Some may be `omitted`.
  const Lists<NodeId, ValueId>* operands = nullptr;
  /// Each value's producer, or `none`.
  const IdMap<ValueId, NodeId>* producers = nullptr;
  /// Sorted by `to`.
  std::span<const OrderEdge> order_edges{};
};

/// A graph's edges in both directions: data edges, values captured by bodies, and order edges.
/// A node that reads two values of one producer, or one value twice, has two edges from it.
///
/// It borrows the graph or the wiring, which must outlive it. Building takes O(V + E) time.
/// With "dagcut/graph/boost_graph.hpp" it is a Boost.Graph BidirectionalGraph.
class Mirror {
 public:
  explicit Mirror(const Graph& graph);
  explicit Mirror(const Wiring& wiring);

  [[nodiscard]] std::size_t node_count() const noexcept { return producers_.size(); }
  [[nodiscard]] std::size_t value_count() const noexcept { return readers_.size(); }
  [[nodiscard]] std::size_t edge_count() const noexcept { return producers_.items.size(); }
  [[nodiscard]] auto nodes() const noexcept { return producers_.keys(); }
  [[nodiscard]] auto values() const noexcept { return readers_.keys(); }

  /// In the order of the node's operands, then its order edges.
  [[nodiscard]] std::span<const NodeId> producers(NodeId node) const noexcept {
    return producers_[node];
  }
  /// The readers of each of the node's values in turn, then its order edges.
  [[nodiscard]] std::span<const NodeId> consumers(NodeId node) const noexcept {
    return consumers_[node];
  }
  [[nodiscard]] const Dag& dag() const noexcept { return producers_; }
  [[nodiscard]] const Lists<NodeId, NodeId>& all_consumers() const noexcept { return consumers_; }

  /// `none` for a value that comes from outside.
  [[nodiscard]] NodeId producer(ValueId value) const noexcept {
    return (*wiring_.producers)[value];
  }
  /// Ascending, with one entry for each use.
  [[nodiscard]] std::span<const NodeId> readers(ValueId value) const noexcept {
    const NodeId* all = consumers_.items.data();
    return {all + readers_[value].begin, all + readers_[value].end};
  }
  [[nodiscard]] std::span<const ValueId> operands(NodeId node) const noexcept {
    return (*wiring_.operands)[node];
  }
  [[nodiscard]] std::span<const OrderEdge> order_edges() const noexcept {
    return wiring_.order_edges;
  }

 private:
  struct Stretch {
    std::uint32_t begin;
    std::uint32_t end;
  };

  void list_producers_and_count_consumers();
  void list_consumers();

  Wiring wiring_;
  Dag producers_;
  /// After the last node's list come the readers of the values that no node produces.
  Lists<NodeId, NodeId> consumers_;
  /// A value's readers are a stretch of its producer's consumers, so both cost one array.
  IdMap<ValueId, Stretch> readers_;
};

}  // namespace dagcut
