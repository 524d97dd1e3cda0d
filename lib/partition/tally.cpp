#include "partition/tally.hpp"

#include <algorithm>
#include <limits>

namespace dagcut {
namespace {

bool is_host_work(Traits traits) { return !traits.constant && !traits.fused && !traits.offloaded; }

/// The node itself, and all in its bodies.
std::size_t work_in(const Graph& graph, NodeId node) {
  std::size_t count = is_host_work(graph.traits(node)) ? 1 : 0;
  if (!graph.traits(node).has_bodies) return count;
  for (const Body& body : graph.bodies(node)) {
    for (const NodeId inner : body.graph.nodes()) count += work_in(body.graph, inner);
  }
  return count;
}

void tally_layout(const Graph& graph, const Layout& layout, Summary& summary) {
  summary.subgraphs += layout.members.size();
  summary.lower_bound += layout.lower_bound;
  for (const NodeId node : layout.members.items) summary.offloaded += work_in(graph, node);

  IdMap<TypeId, ByteSize> sizes;
  for (const Type& type : graph.tables().types) sizes.push_back(size_of(type));
  std::vector<bool> is_unknown(graph.value_count());
  for (const auto* ports : {&layout.inputs, &layout.outputs}) {
    for (const ValueId value : ports->items) {
      if (graph.is_weight(value)) continue;
      const auto [bytes, exact] = sizes[graph.type_id(value)];
      const std::uint64_t room = std::numeric_limits<std::uint64_t>::max() - summary.boundary_bytes;
      summary.boundary_bytes += std::min(bytes, room);
      if (exact || is_unknown[index_of(value)]) continue;
      is_unknown[index_of(value)] = true;
      ++summary.unknown_sizes;
    }
  }
}

}  // namespace

void tally_plan(const Scopes& scopes, const Plan& plan, Summary& summary) {
  for (const Layout& layout : plan.layouts)
    tally_layout(scopes[layout.scope].graph, layout, summary);
}

void tally_host(const Graph& graph, Summary& summary) {
  summary.nodes = summary.offloaded;
  for (const Scope& scope : Scopes(graph)) {
    const Graph& own = scope.graph;
    IdMap<OpId, std::size_t> counts(own.tables().operators.size());
    for (const NodeId node : own.nodes()) {
      counts[own.op_id(node)] += is_host_work(own.traits(node)) ? 1 : 0;
    }
    for (const OpId op : counts.keys()) {
      if (counts[op] > 0) summary.host_operators[own.tables().operators[op].name] += counts[op];
      summary.nodes += counts[op];
    }
  }
}

std::uint32_t count_replacements(const Scopes& scopes) {
  std::uint32_t count = 0;
  for (const Scope& scope : scopes) {
    for (const Traits traits : scope.graph.data().traits) {
      count += traits.fused || traits.offloaded ? 1 : 0;
    }
  }
  return count;
}

}  // namespace dagcut
