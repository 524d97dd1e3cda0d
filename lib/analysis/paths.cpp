#include "analysis/paths.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "dagcut/partition/detour.hpp"

#include "partition/grouping/layout.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/phases.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

Path stops_at(const IdMap<NodeId, Stop>& stops, std::span<const NodeId> nodes) {
  return {std::from_range, std::views::transform(nodes, [&](NodeId node) { return stops[node]; })};
}

/// One graph or body with each unit made into a single vertex.
class Terrain {
 public:
  Terrain(const Mirror& mirror, const NodeSets& units)
      : mirror_(mirror),
        quotient_(*contract(mirror.dag(), units)),
        members_(invert(quotient_.vertex_of, dag().size())) {}

  [[nodiscard]] const Quotient& quotient() const noexcept { return quotient_; }
  [[nodiscard]] const Dag& dag() const noexcept { return quotient_.producers; }

  /// The nodes by which a path enters and leaves its vertices, which are given last first.
  [[nodiscard]] std::vector<NodeId> nodes_along(std::span<const NodeId> vertices) const {
    std::vector<NodeId> nodes;
    for (const auto [to, from] : std::views::pairwise(vertices)) nodes.append_range(edge(from, to));
    if (nodes.empty()) nodes.push_back(members_[vertices.front()].front());
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    std::ranges::reverse(nodes);
    return nodes;
  }

 private:
  /// Its head, then its tail.
  [[nodiscard]] std::array<NodeId, 2> edge(NodeId from, NodeId to) const {
    for (const NodeId node : members_[to]) {
      for (const NodeId producer : mirror_.producers(node)) {
        if (quotient_.vertex_of[producer] == from) return {node, producer};
      }
    }
    std::unreachable();
  }

  const Mirror& mirror_;
  Quotient quotient_;
  Lists<NodeId, NodeId> members_;
};

/// Calls `action(pass, scope, terrain, colours of its vertices)` for each layout's units.
void for_each_offer(const Explanation& explanation, const auto& action) {
  for (const PassIndex index : explanation.passes.keys()) {
    const PassAccount& pass = explanation.passes[index];
    for (const Layout& layout : pass.plan->layouts) {
      const Mirror mirror(pass.scopes[layout.scope].graph);
      const Offer& offer = pass.trace->scopes[layout.scope].offer;
      const Terrain terrain(mirror, offer.units);
      action(index, layout.scope, terrain, terrain.quotient().lift(offer.colours));
    }
  }
}

/// Walks back from the last level, always to a producer that made the vertex wait.
std::vector<NodeId> longest_chain(const Dag& dag, const Colours& colours,
                                  const EarliestPhases& earliest) {
  const Phases& phases = earliest.phases;
  std::vector<NodeId> chain{
      id_at<NodeId>(std::ranges::find(phases, 2 * earliest.levels - 1) - phases.begin())};
  while (phases[chain.back()] > 1) {
    const NodeId vertex = chain.back();
    const auto delay = [&](NodeId producer) {
      const std::uint32_t change = colours[producer] != colours[vertex] ? 1 : 0;
      // Of equal ones, leaving the colour at once, or else the earliest, keeps the path short.
      return std::tuple((phases[producer] + change) | (phases[vertex] & 1), change,
                        ~index_of(producer));
    };
    chain.push_back(std::ranges::max(dag[vertex], {}, delay));
  }
  return chain;
}

std::optional<Reason> limit_between(const PassAccount& pass, ScopeId scope, NodeId a, NodeId b) {
  const Graph& graph = pass.scopes[scope].graph;
  if (pass.trace->equal_devices && graph.device(a) != graph.device(b)) {
    return Reason{ReasonKind::devices,
                  fmt::format("'{}' and '{}'", graph.device(a), graph.device(b))};
  }
  const ScopeTrace& trace = pass.trace->scopes[scope];
  const auto split = trace.splits.find(set_of(trace.unsplit, a));
  if (split == trace.splits.end() || split->first != set_of(trace.unsplit, b)) return std::nullopt;
  return split->second;
}

}  // namespace

std::vector<Proof> prove_lower_bounds(const Explanation& explanation) {
  std::vector<Proof> proofs;
  for_each_offer(explanation, [&](PassIndex pass, ScopeId scope, const Terrain& terrain,
                                  const Colours& colours) {
    const EarliestPhases earliest = earliest_phases(terrain.dag(), colours);
    const auto chain = longest_chain(terrain.dag(), colours, earliest);
    proofs.emplace_back(
        pass, earliest.levels,
        stops_at(explanation.passes[pass].stops[scope], terrain.nodes_along(chain)));
  });
  return proofs;
}

std::vector<std::vector<Stop>> forced_gaps(const Explanation& explanation) {
  std::vector<std::vector<Stop>> gaps;
  for_each_offer(explanation, [&](PassIndex pass, ScopeId scope, const Terrain& terrain,
                                  const Colours& colours) {
    const auto [earliest, levels] = earliest_phases(terrain.dag(), colours);
    const Phases latest = latest_phases(terrain.dag(), colours, levels);
    const std::size_t first = gaps.size();
    gaps.resize(first + levels - 1);
    const auto& stops = explanation.passes[pass].stops[scope];
    for (const NodeId node : stops.keys()) {
      const NodeId vertex = terrain.quotient().vertex_of[node];
      const std::uint32_t phase = earliest[vertex];
      if (phase != latest[vertex] || phase % 2 != 0 || phase == 0 || phase == 2 * levels) continue;
      gaps[first + phase / 2 - 1].push_back(stops[node]);
    }
  });
  return gaps;
}

Separation why_apart(const Explanation& explanation, NodeIndex first, NodeIndex second) {
  using enum Separation::Cause;
  const NodeAccount& a = explanation.nodes[first];
  const NodeAccount& b = explanation.nodes[second];
  if (a.place != Place::subgraph || b.place != Place::subgraph)
    return {first, second, not_offloaded};
  if (a.subgraph == b.subgraph) return {first, second, together};
  const SubgraphAccount& ones = explanation.subgraphs[a.subgraph];
  const SubgraphAccount& others = explanation.subgraphs[b.subgraph];
  if (ones.pass != others.pass) return {first, second, properties};
  if (ones.layout != others.layout) return {first, second, bodies};

  const PassAccount& pass = explanation.passes[ones.pass];
  const ScopeId scope = ones.layout->scope;
  const Mirror mirror(pass.scopes[scope].graph);
  const auto detour =
      find_detour(mirror, sets_of(*ones.layout, mirror.node_count()), a.member, b.member);
  // The pieces of a split subgraph lie between one another, but that is the limit's doing.
  if (!detour || detour->through_subgraphs) {
    if (auto found = limit_between(pass, scope, a.member, b.member)) {
      return {first, second, limit, {}, std::move(found)};
    }
  }
  if (!detour) return {first, second, grouping};
  return {first, second, detour->through_subgraphs ? subgraph_path : path,
          stops_at(pass.stops[scope], detour->path)};
}

}  // namespace dagcut
