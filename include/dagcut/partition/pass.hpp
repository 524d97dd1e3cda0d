#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/backend.hpp"
#include "dagcut/partition/plan.hpp"
#include "dagcut/partition/summary.hpp"

namespace dagcut {

/// The boolean option that moves the boundaries between subgraphs to where fewer bytes cross.
/// The count stays the same. With several create properties, whose results depend on each other,
/// the run is made both ways and the better is kept, so hooks see it more than once.
inline constexpr std::string_view refine_option = "refine";

struct PassOptions {
  /// Passed to each property's hooks.
  Attributes options{};
  /// Overrides every property's own.
  std::optional<Grouping> grouping{};
  /// Hold on top of each property's own. Here `max_subgraphs` is for the whole run, and earlier
  /// properties get theirs first.
  Limits limits{};
  /// Fail if any node stays on the host.
  bool require_all = false;
  /// Fill in `Partition::traces`. Without this no reason is ever built.
  bool explain = false;
};

/// How one create property came to its plan in one graph or body.
struct ScopeTrace {
  /// The nodes that were finally offloaded, with their colours and units.
  Offer offer{};
  /// One for each node on the host, constant and fused ones aside.
  Reasons reasons{};
  /// The subgraphs as grouping formed them, before any limit on size.
  NodeSets unsplit{};
  /// For each of those that a limit split, the limit.
  std::map<SubgraphId, Reason> splits{};
};

struct Trace {
  /// Its Plan's position in `Partition::stages`.
  std::size_t stage = 0;
  /// The graph that was planned.
  Graph graph{};
  /// Empty for the bodies of offloaded nodes.
  IdMap<ScopeId, ScopeTrace> scopes{};
  Grouping grouping = Grouping::each;
  bool equal_devices = false;
};

struct Partition {
  Graph graph{};
  std::vector<Stage> stages{};
  Summary summary{};
  /// One for each Plan, if reasons were asked for.
  std::vector<Trace> traces{};
  /// The graph that the run began with, if reasons were asked for.
  std::optional<Graph> source{};
};

/// Runs each backend's properties in order; earlier backends have priority.
///
/// Cost: linear in the graph and in the edges that selectors visit, for each property and for
/// each round of evictions. Separate calls may run on separate threads.
/// Failure: throws BackendError for a backend's fault, and Error for the caller's.
[[nodiscard]] Partition partition(const Graph& graph, std::span<const Backend> backends,
                                  const PassOptions& options = {});

[[nodiscard]] inline Partition partition(const Graph& graph, const Backend& backend,
                                         const PassOptions& options = {}) {
  return partition(graph, std::span(&backend, 1), options);
}

/// Applies recorded stages again, each after checking that it fits. A plan with `needs_backend`
/// calls the hooks of its property, which must be among `backends`, with `options`.
[[nodiscard]] Partition replay(const Graph& graph, std::span<const Stage> stages,
                               std::span<const Backend> backends = {},
                               const Attributes& options = {});

}  // namespace dagcut
