#include "partition/grouping/layout.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "dagcut/graph/graph.hpp"
#include "dagcut/graph/topological_order.hpp"

#include "partition/grouping/quotient.hpp"

namespace dagcut {

Layout lay_out(const Mirror& mirror, const NodeSets& subgraphs, const ValueCosts& costs,
               Ports ports) {
  const Quotient quotient = collapse(mirror.dag(), subgraphs);
  const auto order = topological_order(quotient.producers);
  if (!order) throw std::logic_error("dagcut formed subgraphs with a cycle");
  IdMap<NodeId, NodeId> node_of(order->size());
  for (const NodeId node : mirror.nodes()) node_of[quotient.vertex_of[node]] = node;

  Layout layout;
  layout.order.reserve(order->size());
  IdMap<NodeId, SubgraphId> subgraph_of(order->size(), none<SubgraphId>);
  std::uint32_t count = 0;
  for (const NodeId vertex : *order) {
    if (subgraphs.set_of[node_of[vertex]] == none<SubgraphId>) {
      layout.order.emplace_back(node_of[vertex]);
    } else {
      layout.order.emplace_back(subgraph_of[vertex] = SubgraphId{count++});
    }
  }
  const NodeSets renumbered{.set_of = quotient.lower(subgraph_of), .count = count};
  layout.members = invert(renumbered.set_of, count);
  find_boundaries(layout, mirror, renumbered, costs, ports);
  return layout;
}

void find_boundaries(Layout& layout, const Mirror& mirror, const NodeSets& subgraphs,
                     const ValueCosts& costs, Ports ports) {
  // For each value, the last subgraph that had it: at first, the one that produces it.
  IdMap<ValueId, SubgraphId> held_by(mirror.value_count(), none<SubgraphId>);
  IdMap<SubgraphId, ValueId> last_value(subgraphs.count, none<ValueId>);
  std::vector<bool> has_output(subgraphs.count);
  Array<ValueId> exported;
  for (const ValueId value : mirror.values()) {
    if (mirror.producer(value) == none<NodeId>) continue;
    const SubgraphId home = held_by[value] = subgraphs.set_of[mirror.producer(value)];
    if (home == none<SubgraphId> || costs[value].omitted) continue;
    last_value[home] = value;
    const auto is_outside = [&](NodeId reader) { return subgraphs.set_of[reader] != home; };
    if (costs[value].graph_output || std::ranges::any_of(mirror.readers(value), is_outside)) {
      exported.push_back(value);
      has_output[index_of(home)] = true;
    }
  }
  for (const SubgraphId subgraph : last_value.keys()) {
    if (!has_output[index_of(subgraph)] && last_value[subgraph] != none<ValueId>) {
      exported.push_back(last_value[subgraph]);
    }
  }
  layout.outputs = bucket<SubgraphId, ValueId>(subgraphs.count, [&](const auto& put) {
    for (const ValueId value : exported) put(held_by[value], value);
  });

  // A subgraph's own values are read inside it before any later subgraph takes them over.
  layout.inputs = {};
  for (const SubgraphId subgraph : layout.members.keys()) {
    for (const NodeId node : layout.members[subgraph]) {
      for (const ValueId value : mirror.operands(node)) {
        if (value == omitted || held_by[value] == subgraph) continue;
        if (ports == Ports::per_value) held_by[value] = subgraph;
        layout.inputs.items.push_back(value);
      }
    }
    layout.inputs.close();
  }
}

NodeSets sets_of(const Layout& layout, std::size_t node_count) {
  NodeSets sets{.set_of = IdMap<NodeId, SubgraphId>(node_count, none<SubgraphId>),
                .count = static_cast<std::uint32_t>(layout.members.size())};
  for (const SubgraphId subgraph : layout.members.keys()) {
    for (const NodeId node : layout.members[subgraph]) sets.set_of[node] = subgraph;
  }
  return sets;
}

std::vector<Use> uses_of(const Graph& graph, std::span<const NodeId> members) {
  std::vector<Use> uses;
  for (const NodeId node : members) {
    for (const auto [position, value] : std::views::enumerate(graph.operands(node))) {
      if (value != omitted && !std::ranges::binary_search(members, graph.data().producers[value])) {
        uses.emplace_back(node, static_cast<std::uint32_t>(position));
      }
    }
  }
  return uses;
}

}  // namespace dagcut
