#pragma once

#include <optional>

#include "dagcut/partition/grouping.hpp"

namespace dagcut {

/// A graph in which each set of nodes has become one vertex, and each other node is one too.
struct Quotient {
  IdMap<NodeId, NodeId> vertex_of;
  /// For each vertex, the other vertices that must run before it.
  Lists<NodeId, NodeId> producers;

  /// An array over the nodes, as one over the vertices. A vertex's nodes must agree.
  template <class T>
  [[nodiscard]] IdMap<NodeId, T> lift(const IdMap<NodeId, T>& of_node) const {
    IdMap<NodeId, T> of_vertex(producers.size());
    for (const NodeId node : vertex_of.keys()) of_vertex[vertex_of[node]] = of_node[node];
    return of_vertex;
  }

  /// An array over the vertices, as one over the nodes.
  template <class T>
  [[nodiscard]] IdMap<NodeId, T> lower(const IdMap<NodeId, T>& of_vertex) const {
    IdMap<NodeId, T> of_node(vertex_of.size());
    for (const NodeId node : vertex_of.keys()) of_node[node] = of_vertex[vertex_of[node]];
    return of_node;
  }

  [[nodiscard]] NodeSets lower(const NodeSets& sets) const {
    return {.set_of = lower(sets.set_of), .count = sets.count};
  }
};

/// Numbers the vertices by their first nodes. The result may have cycles and parallel edges.
[[nodiscard]] Quotient collapse(const Dag& dag, const NodeSets& sets);

/// Numbers the vertices in a topological order and drops parallel edges, so the result is a Dag.
/// Nothing if the sets form a cycle. Linear time.
[[nodiscard]] std::optional<Quotient> contract(const Dag& dag, const NodeSets& sets);

/// The strongly connected components that have more than one vertex. Linear time.
[[nodiscard]] NodeSets cycles_of(const Lists<NodeId, NodeId>& producers);

}  // namespace dagcut
