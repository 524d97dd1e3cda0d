#include "dagcut/graph/scopes.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/limits.hpp"

namespace dagcut {

Scopes::Scopes(const Graph& top) {
  scopes_.add({.graph = top});
  for (std::size_t next = 0; next < scopes_.size(); ++next) {
    const auto id = id_at<ScopeId>(next);
    scopes_[id].first_body = id_at<ScopeId>(scopes_.size());
    const GraphData& data = scopes_[id].graph.data();
    for (const auto& [owner, body] : std::views::zip(data.body_owners, data.bodies)) {
      const bool open = scopes_[id].open && data.traits[owner].open_bodies;
      scopes_.add({.graph = body.graph, .parent = id, .owner = owner, .open = open});
    }
  }
}

Graph Scopes::rewrite(
    const std::function<std::optional<Graph>(ScopeId, const Graph&)>& change) const {
  IdMap<ScopeId, std::optional<Graph>> changed(size());
  for (const ScopeId id : std::views::reverse(keys())) {
    const Scope& scope = scopes_[id];
    std::shared_ptr<GraphData> data;
    for (std::size_t i = 0; i < scope.graph.data().bodies.size(); ++i) {
      auto& body = changed[id_at<ScopeId>(index_of(scope.first_body) + i)];
      if (!body) continue;
      if (!data) data = std::make_shared<GraphData>(scope.graph.data());
      data->depth = std::max(data->depth, body->data().depth + 1);
      data->bodies[i].graph = *std::move(body);
    }
    if (data && data->depth > limits::body_depth) {
      throw Error(fmt::format("bodies are nested more than {} deep", limits::body_depth));
    }
    const Graph graph = data ? Graph(data) : scope.graph;
    changed[id] = change(id, graph);
    if (data && !changed[id]) changed[id] = graph;
  }
  return changed[ScopeId::top].value_or(scopes_[ScopeId::top].graph);
}

}  // namespace dagcut
