#pragma once

#include "dagcut/graph/mirror.hpp"
#include "dagcut/graph/scopes.hpp"

namespace dagcut {

/// A graph and its bodies, each with its mirror.
struct MirroredScopes {
  explicit MirroredScopes(const Graph& graph) : scopes(graph) {
    mirrors.reserve(scopes.size());
    for (const Scope& scope : scopes) mirrors.emplace_back(scope.graph);
  }

  [[nodiscard]] const Graph& top() const noexcept { return scopes[ScopeId::top].graph; }

  Scopes scopes;
  IdMap<ScopeId, Mirror> mirrors;
};

}  // namespace dagcut
