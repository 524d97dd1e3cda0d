#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "dagcut/archive/values.hpp"
#include "dagcut/graph/graph.hpp"

// How a Graph is stored: its own columns, less those that follow from the others.
// A change here needs a new version of .dagcut and .dagcut.json: see docs/stored-formats.md.

namespace dagcut {

class TypeRegistry;

/// Graph, Tensor, and the tables that graphs share.
[[nodiscard]] TypeRegistry graph_types();

BOOST_DESCRIBE_STRUCT(Operator, (), (name, domain, version, overload, defaults))
BOOST_DESCRIBE_STRUCT(GraphTables, (), (operators, types, attributes, devices))
BOOST_DESCRIBE_STRUCT(Body, (), (label, graph))
BOOST_DESCRIBE_STRUCT(OrderEdge, (), (from, to, kind))
BOOST_DESCRIBE_STRUCT(GraphData, (),
                      (name, format, payload, tables, ops, attributes, devices, traits, operands,
                       results, node_names, node_payloads, types, flags, value_names,
                       value_payloads, inputs, captures, outputs, tensor_owners, tensors,
                       body_owners, bodies, order_edges))

/// True for an effect.
template <>
struct Stored<OrderEdge::Kind> {
  using Form = bool;

  static Form save(OrderEdge::Kind kind, const ArchiveContext& /*context*/) {
    return kind == OrderEdge::Kind::effect;
  }
  static OrderEdge::Kind load(Form effect, const ArchiveContext& /*context*/) {
    return effect ? OrderEdge::Kind::effect : OrderEdge::Kind::control;
  }
};

/// A byte for each node, with a bit for each trait.
template <>
struct Stored<IdMap<NodeId, Traits>> {
  using Form = Array<std::uint8_t>;

  static Form save(const IdMap<NodeId, Traits>& traits, const ArchiveContext& context);
  static IdMap<NodeId, Traits> load(const Form& bytes, const ArchiveContext& context);
};

/// A byte for each value: its origin in the low three bits, then a bit for each flag.
template <>
struct Stored<IdMap<ValueId, ValueFlags>> {
  using Form = Array<std::uint8_t>;

  static Form save(const IdMap<ValueId, ValueFlags>& flags, const ArchiveContext& context);
  static IdMap<ValueId, ValueFlags> load(const Form& bytes, const ArchiveContext& context);
};

/// For each node, the values since the last node's results, then the number of its own.
template <>
struct Stored<IdMap<NodeId, OutputRange>> {
  using Form = Array<std::uint32_t>;

  static Form save(const IdMap<NodeId, OutputRange>& results, const ArchiveContext& context);
  static IdMap<NodeId, OutputRange> load(const Form& steps, const ArchiveContext& context);
};

/// A fused node's body, which is made only as it is saved.
struct FusedBody {
  const Graph* graph;
  const FusedRegion* fused;
};

template <>
struct Stored<FusedBody> {
  using Form = Graph;

  static Form save(FusedBody body, const ArchiveContext& /*context*/) {
    return body.graph->fused_body(body.fused->node);
  }
  static bool is_unshared(FusedBody body);
};

template <class Columns, class Body>
struct StoredGraph {
  Columns columns;
  /// One for each fused node, in order.
  std::vector<Body> fused_bodies;

  BOOST_DESCRIBE_CLASS(StoredGraph, (), (columns, fused_bodies), (), ())
};

template <>
struct Stored<Graph> {
  using Form = StoredGraph<GraphData, Graph>;

  static const void* identity(const Graph& graph) { return &graph.data(); }
  static StoredGraph<std::reference_wrapper<const GraphData>, FusedBody> save(
      const Graph& graph, const ArchiveContext& context);
  /// Checks all that GraphBuilder would have ensured, in linear time. Its bodies must have come
  /// from here too.
  static Graph load(Form form, const ArchiveContext& context);
};

}  // namespace dagcut
