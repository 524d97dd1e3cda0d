#include "partition/duplication.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/error.hpp"

#include "partition/fusion.hpp"

namespace dagcut {
namespace {

using Copy = Duplication::Copy;

bool may_be_copied(Traits traits) {
  return !traits.side_effect && !traits.random && !traits.projection;
}

/// For each producer, the readers that ask for a copy of it.
std::map<NodeId, std::set<NodeId>> requests(const GraphView& view, CreateProperty& property) {
  const Graph& graph = view.graph();
  std::map<NodeId, std::set<NodeId>> readers_of;
  for (const Use use : property.uses_to_unshare(view)) {
    if (index_of(use.node) >= graph.node_count() ||
        use.position >= graph.operands(use.node).size()) {
      throw Error("uses_to_unshare named an operand that does not exist");
    }
    const auto producer = view[graph.operands(use.node)[use.position]].producer();
    if (!producer || !may_be_copied(producer->traits())) {
      throw Error(fmt::format("operand {} of {} has no producer that may be copied", use.position,
                              describe(graph, use.node)));
    }
    readers_of[producer->id()].insert(use.node);
  }
  return readers_of;
}

bool others_need(NodeView producer, const std::set<NodeId>& readers) {
  return std::ranges::any_of(producer.outputs(), &ValueView::is_graph_output) ||
         std::ranges::any_of(producer.consumers(),
                             [&](NodeView node) { return !readers.contains(node.id()); });
}

/// Each copy goes right after its original, so it can have the same order edges.
Graph duplicate(const Graph& graph, std::span<const Copy> copies) {
  std::multimap<NodeId, NodeId> readers_of;
  for (const Copy& copy : copies) readers_of.emplace(copy.producer, copy.reader);
  Rewriter rewriter(graph);
  GraphBuilder& builder = rewriter.builder();
  Lists<NodeId, NodeId> versions;
  std::map<std::pair<NodeId, ValueId>, ValueId> private_values;

  for (const NodeId node : graph.nodes()) {
    NodeSpec spec = rewriter.spec_of(node);
    std::vector<ValueId> operands(std::from_range, spec.operands);
    for (auto [operand, value] : std::views::zip(operands, graph.operands(node))) {
      const auto own = private_values.find({node, value});
      if (own != private_values.end()) operand = own->second;
    }
    spec.operands = operands;
    versions.items.push_back(rewriter.copy(node, spec));

    const auto [first, last] = readers_of.equal_range(node);
    for (std::size_t count = 0; const auto& [_, reader] : std::ranges::subrange(first, last)) {
      const std::string suffix = fmt::format("_copy{}", ++count);
      const auto renamed = [&](std::string_view name) {
        return name.empty() ? std::string() : std::string(name) + suffix;
      };
      std::vector<std::string> names{renamed(spec.name)};
      std::vector<ValueSpec> outputs(std::from_range, spec.outputs);
      for (const ValueSpec& output : outputs) names.push_back(renamed(output.name));
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].name = names[i + 1];
      NodeSpec twin = spec;
      twin.name = names[0];
      twin.outputs = outputs;
      const NodeId added = versions.items.emplace_back(builder.add_copy(graph, node, twin));
      for (const auto [value, own] :
           std::views::zip(graph.outputs(node), builder.graph().outputs(added))) {
        private_values.emplace(std::pair(reader, value), own);
      }
    }
    versions.close();
  }
  for (const OrderEdge edge : graph.order_edges()) {
    for (const auto [from, to] :
         std::views::cartesian_product(versions[edge.from], versions[edge.to])) {
      builder.add_order_edge({from, to, edge.kind});
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace

Duplication plan_duplication(const MirroredScopes& graph, CreateProperty& property) {
  Duplication duplication;
  for (const ScopeId id : graph.scopes.keys()) {
    if (!graph.scopes[id].open) continue;
    const GraphView view(graph.scopes[id].graph, graph.mirrors[id]);
    for (const auto& [producer, readers] : requests(view, property)) {
      const int keep_original = others_need(view[producer], readers) ? 0 : 1;
      for (const NodeId reader : std::views::drop(readers, keep_original)) {
        duplication.copies.emplace_back(id, reader, producer);
      }
    }
  }
  std::ranges::sort(duplication.copies);
  if (!duplication.copies.empty()) duplication.fingerprint = fingerprint(graph.top());
  return duplication;
}

Graph apply(const Graph& graph, const Duplication& duplication) {
  require_fingerprint(graph, duplication.fingerprint);
  const Scopes scopes(graph);
  std::optional<Copy> previous;
  for (const Copy& copy : duplication.copies) {
    if (index_of(copy.scope) >= scopes.size() || !scopes[copy.scope].open ||
        index_of(copy.reader) >= scopes[copy.scope].graph.node_count() ||
        copy.producer >= copy.reader || std::exchange(previous, copy) >= copy ||
        !may_be_copied(scopes[copy.scope].graph.traits(copy.producer))) {
      throw Error("the plan's copies are not an ascending list of nodes that may be copied");
    }
  }
  return scopes.rewrite([&](ScopeId id, const Graph& scope) -> std::optional<Graph> {
    const auto copies = std::ranges::equal_range(duplication.copies, id, {}, &Copy::scope);
    return copies.empty() ? std::nullopt : std::optional(duplicate(scope, copies));
  });
}

}  // namespace dagcut
