#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "dagcut/graph/attributes.hpp"
#include "dagcut/graph/ids.hpp"

// What a run decides, as plain data. Deciding edits nothing; "dagcut/partition/apply.hpp" does.

namespace dagcut {

/// How a subgraph's inputs are counted.
enum class Ports : std::uint8_t {
  per_value,  ///< One for each distinct value.
  per_use,    ///< One for each operand that reads from outside.
};

/// A node that stays on the host, or a subgraph.
using Step = std::variant<NodeId, SubgraphId>;

/// The subgraphs of one graph or body, numbered in running order.
struct Layout {
  ScopeId scope = ScopeId::top;
  /// Ascending.
  Lists<SubgraphId, NodeId> members{};
  /// The outside values that it reads, weights included, in order of first use.
  Lists<SubgraphId, ValueId> inputs{};
  /// Its values that are read outside or are graph outputs, in order of production. A subgraph
  /// with none gives its last value, as runtimes refuse a node without results.
  Lists<SubgraphId, ValueId> outputs{};
  /// The id that hooks see and default names use. Unique among all layouts of a run.
  IdMap<SubgraphId, std::uint32_t> serials{};
  /// Each subgraph and each other node once, producers first.
  Array<Step> order{};
  /// No legal grouping of the same units has fewer subgraphs.
  std::uint32_t lower_bound = 0;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The subgraphs that one create property chose in one graph.
struct Plan {
  std::uint64_t fingerprint = 0;
  std::string backend{};
  std::string property{};
  Ports ports = Ports::per_value;
  /// The property's hooks changed some replacement, so replaying needs the backend.
  bool needs_backend = false;
  /// One for each scope that has subgraphs, ascending by scope.
  std::vector<Layout> layouts{};

  friend bool operator==(const Plan&, const Plan&) = default;
};

/// The new attributes that one adjust property gave to nodes.
struct Adjustment {
  struct Edit {
    ScopeId scope = ScopeId::top;
    NodeId node{};
    Attributes attributes{};

    friend bool operator==(const Edit&, const Edit&) = default;
  };

  std::uint64_t fingerprint = 0;
  std::string backend{};
  std::string property{};
  /// Ascending by scope, then node.
  std::vector<Edit> edits{};

  friend bool operator==(const Adjustment&, const Adjustment&) = default;
};

/// Nodes that get a private copy of a value's producer, so that it can join their unit.
struct Duplication {
  struct Copy {
    ScopeId scope = ScopeId::top;
    NodeId reader{};
    NodeId producer{};

    friend auto operator<=>(const Copy&, const Copy&) = default;
  };

  std::uint64_t fingerprint = 0;
  /// Ascending, without repeats.
  std::vector<Copy> copies{};

  friend bool operator==(const Duplication&, const Duplication&) = default;
};

/// One step of a run. Each applies to the graph that the one before it made.
using Stage = std::variant<Duplication, Plan, Adjustment>;

}  // namespace dagcut
