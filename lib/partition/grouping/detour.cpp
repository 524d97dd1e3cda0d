#include "dagcut/partition/detour.hpp"

#include <algorithm>
#include <array>

namespace dagcut {
namespace {

/// Breadth first over nodes, each in two states: before and after the path has strayed.
class DetourSearch {
 public:
  DetourSearch(const Mirror& mirror, const NodeSets& subgraphs)
      : mirror_(mirror), subgraphs_(subgraphs) {}

  /// From node to node, by way of the host.
  std::vector<NodeId> between_nodes(NodeId from, NodeId to) {
    return search(
        {&from, 1}, [&](NodeId node) { return subgraph(node) == none<SubgraphId>; },
        [&](NodeId node) { return node == to; }, nullptr);
  }

  /// From subgraph to subgraph, by way of anything else.
  std::vector<NodeId> between_subgraphs(SubgraphId from, SubgraphId to) {
    const auto members = invert(subgraphs_.set_of, subgraphs_.count);
    return search(
        members[from], [&](NodeId node) { return subgraph(node) != from && subgraph(node) != to; },
        [&](NodeId node) { return subgraph(node) == to; }, &members);
  }

 private:
  struct State {
    NodeId node = none<NodeId>;
    bool has_strayed = false;
  };

  [[nodiscard]] SubgraphId subgraph(NodeId node) const { return subgraphs_.set_of[node]; }

  /// With `members`, a path that enters a stray subgraph may leave it from any of its nodes.
  std::vector<NodeId> search(std::span<const NodeId> starts, const auto& is_stray,
                             const auto& is_goal, const Lists<SubgraphId, NodeId>* members) {
    IdMap<NodeId, std::array<State, 2>> came_from(mirror_.node_count());
    const auto previous = [&](State state) -> State& {
      return came_from[state.node][state.has_strayed];
    };
    std::vector<bool> entered(subgraphs_.count);
    std::vector<State> queue;
    const auto reach = [&](State from, NodeId node) {
      const State next{node, from.has_strayed || is_stray(node)};
      if (previous(next).node == none<NodeId>) previous(queue.emplace_back(next)) = from;
    };
    for (const NodeId start : starts) reach({start}, start);
    for (std::size_t next = 0; next < queue.size();) {
      State state = queue[next++];
      if (state.has_strayed && is_goal(state.node)) {
        std::vector path{state.node};
        for (; previous(state).node != state.node; state = previous(state)) {
          path.push_back(previous(state).node);
        }
        std::ranges::reverse(path);
        return path;
      }
      for (const NodeId consumer : mirror_.consumers(state.node)) reach(state, consumer);
      const SubgraphId own = subgraph(state.node);
      if (members == nullptr || own == none<SubgraphId> || entered[index_of(own)]) continue;
      entered[index_of(own)] = true;
      for (const NodeId member : (*members)[own]) reach(state, member);
    }
    return {};
  }

  const Mirror& mirror_;
  const NodeSets& subgraphs_;
};

}  // namespace

std::optional<Detour> find_detour(const Mirror& mirror, const NodeSets& subgraphs, NodeId a,
                                  NodeId b) {
  DetourSearch search(mirror, subgraphs);
  if (auto path = search.between_nodes(std::min(a, b), std::max(a, b)); !path.empty()) {
    return Detour{.path = std::move(path)};
  }
  for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
    auto path = search.between_subgraphs(subgraphs.set_of[from], subgraphs.set_of[to]);
    if (!path.empty()) return Detour{.path = std::move(path), .through_subgraphs = true};
  }
  return std::nullopt;
}

}  // namespace dagcut
