#pragma once

#include "dagcut/partition/edge_list.hpp"

namespace dagcut {

/// An edge list as grouping needs it: nodes in a topological order, and a value for each result.
class Numbering {
 public:
  using Vertex = EdgeListPlan::Vertex;

  /// Throws CycleError or VertexRangeError.
  Numbering(std::size_t vertex_count, std::span<const DataEdge> edges,
            const PlanOptions<Vertex>& options);

  /// It points into this object.
  [[nodiscard]] Wiring wiring() const noexcept { return {&operands_, &producers_, order_edges_}; }

  /// Throws VertexRangeError.
  [[nodiscard]] NodeId node(Vertex vertex) const;
  [[nodiscard]] Vertex vertex(NodeId node) const noexcept { return vertices_[node]; }

  /// `result` must be a first result, one that is read, or a listed output.
  [[nodiscard]] ValueId value(Result<Vertex> result) const;
  [[nodiscard]] Result<Vertex> result(ValueId value) const noexcept {
    return {vertices_[producers_[value]], results_.items[index_of(value)]};
  }

 private:
  void sort_vertices(std::span<const DataEdge> edges, const PlanOptions<Vertex>& options);
  void number_results(std::span<const DataEdge> edges, const PlanOptions<Vertex>& options);

  Array<NodeId> nodes_;
  IdMap<NodeId, Vertex> vertices_;
  /// Each node's result numbers, ascending. A value's id is its place among all of them.
  Lists<NodeId, std::uint32_t> results_;
  IdMap<ValueId, NodeId> producers_;
  Lists<NodeId, ValueId> operands_;
  std::vector<OrderEdge> order_edges_;
};

/// The error for `cycle`, in which `what` is "edges" or "units".
[[nodiscard]] CycleError cycle_error(std::string_view what, std::vector<std::uint32_t> cycle);

}  // namespace dagcut
