#include "partition/edge_list/numbering.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

CycleError cycle_error(std::string_view what, std::vector<std::uint32_t> cycle) {
  constexpr std::size_t most_shown = 10;
  const std::string cause = fmt::format("the {} form a cycle: {} -> {}{}", what,
                                        fmt::join(std::views::take(cycle, most_shown), " -> "),
                                        cycle.size() > most_shown ? "... -> " : "", cycle.front());
  return {cause, std::move(cycle)};
}

Numbering::Numbering(std::size_t vertex_count, std::span<const DataEdge> edges,
                     const PlanOptions<Vertex>& options) {
  if (vertex_count + edges.size() + options.order_edges.size() > limits::graph_items) {
    throw Error(fmt::format("the graph has more than {} vertices and edges",
                            with_commas(limits::graph_items)));
  }
  nodes_.assign_range(ids<NodeId>(vertex_count));
  sort_vertices(edges, options);
  number_results(edges, options);
  operands_ = bucket<NodeId, ValueId>(vertex_count, [&](const auto& put) {
    for (const DataEdge edge : edges) put(nodes_[edge.to], value({edge.from, edge.index}));
  });
  for (const auto& [from, to] : options.order_edges) order_edges_.push_back({node(from), node(to)});
  std::ranges::stable_sort(order_edges_, {}, &OrderEdge::to);
}

NodeId Numbering::node(Vertex vertex) const {
  if (vertex >= nodes_.size()) [[unlikely]] {
    throw VertexRangeError(
        fmt::format("there is no vertex {}: the graph has {}", vertex, with_commas(nodes_.size())));
  }
  return nodes_[vertex];
}

ValueId Numbering::value(Result<Vertex> result) const {
  const auto own = results_[node(result.vertex)];
  const auto* found =
      result.index == 0 ? own.data() : &*std::ranges::lower_bound(own, result.index);
  return id_at<ValueId>(static_cast<std::size_t>(found - results_.items.data()));
}

void Numbering::sort_vertices(std::span<const DataEdge> edges, const PlanOptions<Vertex>& options) {
  const auto for_each_edge = [&](const auto& put) {
    for (const DataEdge edge : edges) put(node(edge.to), node(edge.from));
    for (const auto& [from, to] : options.order_edges) put(node(to), node(from));
  };
  bool is_sorted = true;
  for_each_edge([&](NodeId to, NodeId from) { is_sorted &= from < to; });
  if (is_sorted) {
    vertices_.assign_range(std::views::transform(nodes_, index_of<NodeId>));
    return;
  }
  const auto order = topological_order(bucket<NodeId, NodeId>(nodes_.size(), for_each_edge));
  if (!order) {
    throw cycle_error(
        "edges", {std::from_range, std::views::transform(order.error().nodes, index_of<NodeId>)});
  }
  for (const NodeId vertex : *order) nodes_[index_of(vertex)] = vertices_.add(index_of(vertex));
}

void Numbering::number_results(std::span<const DataEdge> edges,
                               const PlanOptions<Vertex>& options) {
  std::vector<Result<NodeId>> further;
  const auto note = [&](Vertex vertex, std::uint32_t index) {
    if (index > 0) further.push_back({node(vertex), index});
  };
  for (const DataEdge edge : edges) note(edge.from, edge.index);
  if (options.outputs) {
    for (const auto [vertex, index] : *options.outputs) note(vertex, index);
  }
  std::ranges::sort(further);
  further.erase(std::ranges::unique(further).begin(), further.end());

  results_ = bucket<NodeId, std::uint32_t>(nodes_.size(), [&](const auto& put) {
    for (const NodeId node : vertices_.keys()) put(node, 0U);
    for (const auto [node, index] : further) put(node, index);
  });
  producers_.resize(results_.items.size());
  for (const NodeId node : results_.keys()) {
    std::fill_n(producers_.begin() + results_.starts[index_of(node)], results_[node].size(), node);
  }
}

}  // namespace dagcut
