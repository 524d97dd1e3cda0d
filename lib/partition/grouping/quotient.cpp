#include "partition/grouping/quotient.hpp"

#include <algorithm>

#include "dagcut/graph/topological_order.hpp"

#include "partition/grouping/node_sets.hpp"

namespace dagcut {
namespace {

struct Edge {
  NodeId from;
  NodeId to;
};

/// Tarjan's algorithm, with an explicit stack. Boost's takes several times as long here.
class CycleFinder {
 public:
  explicit CycleFinder(const Lists<NodeId, NodeId>& edges)
      : edges_(edges), low_(edges.size(), unseen) {
    cycles_.set_of.assign(edges.size(), none<SubgraphId>);
  }

  NodeSets run() && {
    for (const NodeId root : edges_.keys()) {
      if (low_[root] == unseen) open(root);
      while (!path_.empty()) advance();
    }
    return std::move(cycles_);
  }

 private:
  static constexpr std::uint32_t unseen = 0;
  static constexpr std::uint32_t finished = index_of(none<NodeId>);

  struct Frame {
    NodeId vertex;
    std::uint32_t next_edge;
    /// Its place among the unfinished vertices, counting from 1.
    std::uint32_t number;
  };

  void open(NodeId vertex) {
    unfinished_.push_back(vertex);
    low_[vertex] = static_cast<std::uint32_t>(unfinished_.size());
    path_.push_back({vertex, edges_.starts[index_of(vertex)], low_[vertex]});
  }

  void advance() {
    auto& [vertex, edge, number] = path_.back();
    for (; edge < edges_.starts[index_of(vertex) + 1]; ++edge) {
      const NodeId next = edges_.items[edge];
      if (low_[next] == unseen) return open(next);  // This edge is looked at again afterwards.
      low_[vertex] = std::min(low_[vertex], low_[next]);
    }
    if (low_[vertex] == number) {
      const auto component = std::span(unfinished_).subspan(number - 1);
      const auto id = component.size() > 1 ? SubgraphId{cycles_.count++} : none<SubgraphId>;
      for (const NodeId member : component) {
        low_[member] = finished;
        cycles_.set_of[member] = id;
      }
      unfinished_.resize(number - 1);
    }
    path_.pop_back();
  }

  const Lists<NodeId, NodeId>& edges_;
  IdMap<NodeId, std::uint32_t> low_;
  Array<Frame> path_;
  Array<NodeId> unfinished_;
  NodeSets cycles_;
};

}  // namespace

Quotient collapse(const Dag& dag, const NodeSets& sets) {
  IdMap<NodeId, NodeId> vertex_of(dag.size());
  // The spare last entry serves the nodes in no set, and stays `none`.
  Array<NodeId> vertex_of_set(sets.count + 1, none<NodeId>);
  Array<Edge> crossing(dag.items.size());
  std::uint32_t vertices = 0;
  std::size_t crossings = 0;
  for (const NodeId node : dag.keys()) {
    NodeId& known = vertex_of_set[std::min(index_of(set_of(sets, node)), sets.count)];
    const NodeId vertex = vertex_of[node] = known = std::min(known, NodeId{vertices});
    vertex_of_set.back() = none<NodeId>;
    vertices += index_of(vertex) == vertices ? 1 : 0;
    for (const NodeId producer : dag[node]) {
      crossing[crossings] = {.from = vertex_of[producer], .to = vertex};
      crossings += vertex_of[producer] != vertex ? 1 : 0;
    }
  }
  return {.vertex_of = std::move(vertex_of),
          .producers = bucket<NodeId, NodeId>(vertices, [&](const auto& put) {
            for (const Edge edge : std::span(crossing).first(crossings)) put(edge.to, edge.from);
          })};
}

std::optional<Quotient> contract(const Dag& dag, const NodeSets& sets) {
  Quotient quotient = collapse(dag, sets);
  const auto order = topological_order(quotient.producers);
  if (!order) return std::nullopt;

  struct Renumbered {
    NodeId vertex;
    NodeId last_consumer = none<NodeId>;
  };
  IdMap<NodeId, Renumbered> renumbered(order->size());
  Dag sorted;
  sorted.starts.resize(order->size() + 1);
  sorted.items.resize(quotient.producers.items.size());
  std::uint32_t edges = 0;
  for (const NodeId vertex : sorted.keys()) {
    const NodeId old = (*order)[index_of(vertex)];
    renumbered[old].vertex = vertex;
    for (const NodeId producer : quotient.producers[old]) {
      sorted.items[edges] = renumbered[producer].vertex;
      edges += std::exchange(renumbered[producer].last_consumer, vertex) != vertex ? 1 : 0;
    }
    sorted.starts[index_of(vertex) + 1] = edges;
  }
  sorted.items.resize(edges);
  for (NodeId& vertex : quotient.vertex_of) vertex = renumbered[vertex].vertex;
  quotient.producers = std::move(sorted);
  return quotient;
}

NodeSets cycles_of(const Lists<NodeId, NodeId>& producers) { return CycleFinder(producers).run(); }

}  // namespace dagcut
