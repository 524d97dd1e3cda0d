#include "partition/grouping/join.hpp"

#include <algorithm>
#include <utility>

#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

// Two neighbours may be joined if no other path leads from one to the other. As in Pearce and
// Kelly, "A dynamic topological sort algorithm for directed acyclic graphs", an order of the sets
// confines the search to what lies between the two. Here the order may have ties: ranks never
// fall along an edge. So the search runs from both ends in turn and stops when either side is
// done, and that side alone moves, to the rank of the other end.
//
// Edges are tried in topological order. A second path then starts with an edge that was refused
// before, so in the end it passes through another colour, and no later join can remove it.

namespace dagcut {
namespace {

class Joiner {
 public:
  Joiner(const Dag& dag, const Colours& colours)
      : dag_(dag),
        colours_(colours),
        consumers_(bucket<NodeId, NodeId>(dag.size(),
                                          [&](const auto& put) {
                                            for (const NodeId node : dag.keys()) {
                                              for (const NodeId from : dag[node]) put(from, node);
                                            }
                                          })),
        sets_(dag.size()),
        states_(dag.size()) {
    for (const NodeId node : dag.keys()) states_[node] = {.next_member = node, .rank = node};
    // Small graphs get enough to try everything.
    const std::size_t size = dag.size() + dag.items.size();
    budget_ = std::min(256 * size, std::size_t{1} << 20) + size;
  }

  NodeSets run() && {
    Array<std::pair<NodeId, NodeId>> edges;
    for (const NodeId node : dag_.keys()) {
      if (colours_[node] == Colour::host) continue;
      for (const NodeId producer : dag_[node]) {
        if (colours_[producer] == colours_[node]) edges.emplace_back(producer, node);
      }
    }
    for (std::size_t left = edges.size(); const auto& [producer, node] : edges) {
      constexpr std::size_t least = 4;
      constexpr std::size_t shares = 4;  // Most searches are short, and leave theirs to others.
      try_join(sets_.root(producer), sets_.root(node), least + shares * budget_ / left--);
    }
    if (gave_up_) join_regions_on_no_cycle(edges);
    return sets_.sets(colours_);
  }

 private:
  struct State {
    /// The members of a set form a ring.
    NodeId next_member{};
    /// The rest is for roots only.
    NodeId rank{};
    std::uint32_t reached_by = 0;
  };

  /// One half of a search: breadth first over sets, one edge a step.
  struct Side {
    const Lists<NodeId, NodeId>* edges;
    std::uint32_t mark = 0;
    std::vector<NodeId> reached{};
    std::size_t current = 0;
    NodeId member{};
    std::span<const NodeId> ahead{};
  };

  enum class Progress : std::uint8_t { searching, exhausted, found_path };

  void start(Side& side, NodeId root) {
    side.mark = states_[root].reached_by = ++marks_;
    side.reached.assign(1, root);
    side.current = 0;
    side.member = root;
    side.ahead = (*side.edges)[root];
  }

  Progress step(Side& side, const Side& other, NodeId lowest, NodeId highest) {
    if (side.ahead.empty()) {
      side.member = states_[side.member].next_member;
      if (side.member == side.reached[side.current]) {
        if (++side.current == side.reached.size()) return Progress::exhausted;
        side.member = side.reached[side.current];
      }
      side.ahead = (*side.edges)[side.member];
      if (side.ahead.empty()) return Progress::searching;
    }
    const NodeId set = sets_.root(side.ahead.front());
    side.ahead = side.ahead.subspan(1);
    State& state = states_[set];
    if (state.reached_by == other.mark) {
      const bool is_direct = side.current == 0 && set == other.reached.front();
      return is_direct ? Progress::searching : Progress::found_path;
    }
    if (state.reached_by != side.mark && state.rank >= lowest && state.rank <= highest) {
      state.reached_by = side.mark;
      side.reached.push_back(set);
    }
    return Progress::searching;
  }

  void try_join(NodeId from, NodeId to, std::size_t allowance) {
    if (from == to) return;
    start(forward_, from);
    start(backward_, to);
    const NodeId lowest = states_[from].rank;
    const NodeId highest = states_[to].rank;
    for (Side *side = &backward_, *other = &forward_; allowance-- > 0; std::swap(side, other)) {
      budget_ -= budget_ > 0 ? 1 : 0;
      const Progress progress = step(*side, *other, lowest, highest);
      if (progress == Progress::found_path) return;
      if (progress == Progress::exhausted) {
        for (const NodeId set : side->reached)
          states_[set].rank = side == &forward_ ? highest : lowest;
        std::swap(states_[from].next_member, states_[to].next_member);
        sets_.unite(from, to);
        return;
      }
    }
    gave_up_ = true;
  }

  void join_regions_on_no_cycle(std::span<const std::pair<NodeId, NodeId>> edges) {
    const Quotient regions = collapse(dag_, regions_of(dag_, colours_));
    const NodeSets cycles = cycles_of(regions.producers);
    for (const auto& [producer, node] : edges) {
      if (cycles.set_of[regions.vertex_of[node]] == none<SubgraphId>) sets_.unite(producer, node);
    }
  }

  const Dag& dag_;
  const Colours& colours_;
  Lists<NodeId, NodeId> consumers_;
  DisjointSets sets_;
  IdMap<NodeId, State> states_;
  Side forward_{.edges = &consumers_};
  Side backward_{.edges = &dag_};
  std::uint32_t marks_ = 0;
  std::size_t budget_ = 0;
  bool gave_up_ = false;
};

}  // namespace

NodeSets join_neighbours(const Dag& dag, const Colours& colours) {
  return Joiner(dag, colours).run();
}

}  // namespace dagcut
