#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dagcut/graph/mirror.hpp"

// Grouping sees only a Mirror and plain arrays, so a compiler with its own IR needs no Graph.

namespace dagcut {

class Graph;

enum class Grouping : std::uint8_t {
  each,       ///< One subgraph for each candidate.
  connected,  ///< Units that touch are merged; each subgraph is connected by its own edges.
  fewest,     ///< Units are merged, connected or not, into as few subgraphs as possible.
};

[[nodiscard]] std::string_view name_of(Grouping grouping) noexcept;
[[nodiscard]] std::optional<Grouping> grouping_named(std::string_view name) noexcept;

/// Nodes may share a subgraph only if they have the same colour, and it is not `host`.
/// Further colours, such as one for each device, are any higher numbers.
enum class Colour : std::uint32_t { host, accepted };
using Colours = IdMap<NodeId, Colour>;

/// Disjoint sets of nodes, numbered from 0 without gaps.
struct NodeSets {
  /// `none` for a node that is in no set.
  IdMap<NodeId, SubgraphId> set_of{};
  std::uint32_t count = 0;
};

/// What grouping needs to know of a value.
struct ValueCost {
  std::uint64_t bytes : 61 = 1;
  /// It reaches a subgraph for free, but counts against its budget of weights.
  bool weight : 1 = false;
  /// It leaves its subgraph whoever reads it.
  bool graph_output : 1 = false;
  /// It is an optional output that is left out.
  bool omitted : 1 = false;
};

struct ValueCosts : IdMap<ValueId, ValueCost> {
  using IdMap::IdMap;

  /// For the nodes with bodies, the bytes of the weights that are stored in those.
  std::map<NodeId, std::uint64_t> inner_weights;
};

[[nodiscard]] ValueCosts value_costs(const Graph& graph);

/// The nodes on offer.
struct Offer {
  Colours colours{};
  /// Sets that stay together, each of one colour. With all of them contracted the graph must be
  /// acyclic. Any other node is a unit of its own, so `units.set_of` may be left empty.
  NodeSets units{};
};

struct Groups {
  /// With all of them contracted at once, the graph is acyclic.
  NodeSets subgraphs{};
  /// No legal grouping of the offer has fewer.
  std::uint32_t lower_bound = 0;
};

/// Forms subgraphs from all that is on offer. The same input always gives the same result.
///
/// `fewest` reaches the lower bound if there is one colour. It then puts no more bytes on
/// boundaries than running every unit as early as possible, or every unit as late as possible.
/// `connected` never splits touching units that are legal together.
///
/// Cost: O(V + E) time and space, union-find aside.
/// Failure: throws Error if the arrays do not fit the mirror, or the units form a cycle.
[[nodiscard]] Groups group(const Mirror& mirror, const Offer& offer, Grouping grouping,
                           const ValueCosts& costs);

/// The most subgraphs that any one path must pass through. Same cost and failure as `group`.
[[nodiscard]] std::uint32_t lower_bound(const Mirror& mirror, const Offer& offer);

}  // namespace dagcut
