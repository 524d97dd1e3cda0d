#pragma once

#include <functional>
#include <optional>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

struct Scope {
  Graph graph{};
  /// The scope and the node that own this body; `none` for the top graph.
  ScopeId parent = none<ScopeId>;
  NodeId owner = none<NodeId>;
  /// Whether it may be partitioned: no custom operator encloses it.
  bool open = true;
  /// The first of this graph's own bodies, which are numbered in a row.
  ScopeId first_body{};
};

/// A graph and all bodies nested in it, breadth first, so a body comes after its parent.
/// The insides of fused nodes are not among them.
class Scopes {
 public:
  explicit Scopes(const Graph& top);

  [[nodiscard]] std::size_t size() const noexcept { return scopes_.size(); }
  [[nodiscard]] auto keys() const noexcept { return scopes_.keys(); }
  [[nodiscard]] auto begin() const noexcept { return scopes_.begin(); }
  [[nodiscard]] auto end() const noexcept { return scopes_.end(); }
  [[nodiscard]] const Scope& operator[](ScopeId scope) const noexcept { return scopes_[scope]; }

  /// The scopes of the bodies of `node`, which is a node of `scope`.
  [[nodiscard]] auto bodies(ScopeId scope, NodeId node) const noexcept {
    const Graph& graph = scopes_[scope].graph;
    const auto own = graph.bodies(node);
    const auto before = own.empty() ? 0 : own.data() - graph.data().bodies.data();
    return ids(id_at<ScopeId>(index_of(scopes_[scope].first_body) + before), own.size());
  }

  /// Rebuilds the top graph from the inside out. `change` gets each scope's graph with its bodies
  /// already replaced and all ids as they were. It returns the new graph, with the same inputs,
  /// captures and outputs, or nothing to leave it.
  [[nodiscard]] Graph rewrite(
      const std::function<std::optional<Graph>(ScopeId, const Graph&)>& change) const;

 private:
  IdMap<ScopeId, Scope> scopes_;
};

}  // namespace dagcut
