#include "partition/adjustment.hpp"

#include <algorithm>

#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/error.hpp"

#include "partition/fusion.hpp"
#include "partition/selection.hpp"

namespace dagcut {
namespace {

std::map<NodeId, Attributes> adjust_scope(const Graph& graph, AdjustProperty& property) {
  const Mirror mirror(graph);
  Colours zones(graph.node_count());
  for (const NodeId node : graph.nodes()) zones[node] = Colour{!graph.traits(node).constant};
  const Selection selection =
      select_nodes(graph, mirror, property, std::move(zones), Purpose::adjust, nullptr);

  std::vector<NodeId> selected;
  for (const NodeId node : graph.nodes()) {
    if (selection.offer.colours[node] != Colour::host) selected.push_back(node);
  }
  const GraphView view(graph, mirror);
  std::map<NodeId, Attributes> changed;
  for (const Candidate& candidate : selection.candidates(view, selected)) {
    Edits edits(candidate, changed);
    property.adjust(candidate, edits);
  }
  return changed;
}

}  // namespace

Attributes& Edits::attributes_of(NodeView node) {
  const auto& nodes = candidate_->nodes;
  const auto found = std::ranges::lower_bound(nodes, node.id(), {}, &NodeView::id);
  if (found == nodes.end() || *found != node) {
    throw Error("adjust edited a node that is not in its candidate");
  }
  return changed_->try_emplace(node.id(), node.attributes()).first->second;
}

void Edits::set(NodeView node, std::string_view name, AttributeValue value) {
  if (name.empty()) throw Error("adjust set an attribute that has no name");
  attributes_of(node).set(name, std::move(value));
}

void Edits::remove(NodeView node, std::string_view name) { attributes_of(node).remove(name); }

Adjustment plan_adjustment(const Graph& graph, AdjustProperty& property) {
  Adjustment adjustment{.fingerprint = fingerprint(graph)};
  const Scopes scopes(graph);
  for (const ScopeId id : scopes.keys()) {
    if (!scopes[id].open) continue;
    for (auto& [node, attributes] : adjust_scope(scopes[id].graph, property)) {
      if (attributes != scopes[id].graph.attributes(node)) {
        adjustment.edits.emplace_back(id, node, std::move(attributes));
      }
    }
  }
  return adjustment;
}

Graph apply(const Graph& graph, const Adjustment& adjustment) {
  using Edit = Adjustment::Edit;
  require_fingerprint(graph, adjustment.fingerprint);
  const Scopes scopes(graph);
  std::optional<std::pair<ScopeId, NodeId>> previous;
  for (const Edit& edit : adjustment.edits) {
    const std::pair place(edit.scope, edit.node);
    if (index_of(edit.scope) >= scopes.size() || !scopes[edit.scope].open ||
        index_of(edit.node) >= scopes[edit.scope].graph.node_count() ||
        std::exchange(previous, place) >= place) {
      throw Error("the plan's edits are not an ascending list of the graph's nodes");
    }
  }
  return scopes.rewrite([&](ScopeId id, const Graph& scope) -> std::optional<Graph> {
    auto edits = std::ranges::equal_range(adjustment.edits, id, {}, &Edit::scope);
    if (edits.empty()) return std::nullopt;
    Rewriter rewriter(scope);
    for (const NodeId node : scope.nodes()) {
      NodeSpec spec = rewriter.spec_of(node);
      if (!edits.empty() && edits.front().node == node) {
        spec.attributes = rewriter.builder().intern(edits.front().attributes);
        edits.advance(1);
      }
      rewriter.copy(node, spec);
    }
    return std::move(rewriter).finish();
  });
}

}  // namespace dagcut
