#include "partition/grouping/join.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "partition/grouping/set_graph.hpp"

// Nodes are taken from last to first, and each tries to join the sets of its consumers. A second
// path from it to one of those ends with an edge that was refused before. So in the end that path
// passes through another colour, no later join can remove it, and one try for each pair is enough.
// Merging whole levels first would be quicker, but leaves a fifth more subgraphs on a grid.

namespace dagcut {
namespace {

using SetId = SetGraph::SetId;

class Joiner {
 public:
  Joiner(const Lists<NodeId, NodeId>& consumers, const Colours& colours)
      : consumers_(consumers),
        colours_(colours),
        sets_(consumers.size(), consumers.items.size()),
        set_of_(consumers.size()),
        // Small graphs get enough to try everything.
        income_(2 + std::min(1024UZ, (1UZ << 19) / (consumers.size() + 1))) {}

  NodeSets run() && {
    for (const NodeId node : std::views::reverse(consumers_.keys())) add(node);
    sets_.merge_regions_on_no_cycle();
    return numbered();
  }

 private:
  void add(NodeId node) {
    const Colour colour = colours_[node];
    const auto consumers = consumers_[node];
    prefetch_beyond(node);
    budget_ += income_;
    auto [own, lowest] = nearest_of(consumers);
    if (colour == Colour::host || own == none<SetId> || sets_.colour(own) != colour) {
      own = sets_.add_set(colour, lowest - 1);
    }
    set_of_[node] = own;

    // All edges go in before any search, as each may be the other path for the rest.
    neighbours_.clear();
    for (const NodeId consumer : consumers) {
      const SetId other = sets_.root(set_of_[consumer]);
      if (other == own || !sets_.add_edge(own, other)) continue;
      if (colour != Colour::host && sets_.colour(other) == colour) neighbours_.push_back(other);
    }
    for (const SetId other : neighbours_) try_join(sets_.root(own), sets_.root(other));
  }

  /// In a graph with little locality each edge leads to several cache misses, one after the other.
  void prefetch_beyond(NodeId node) const noexcept {
    constexpr std::uint32_t ahead = 8;
    constexpr std::uint32_t far = 4096;
    const std::uint32_t end = consumers_.starts[index_of(node) + 1];
    for (auto edge = std::max(consumers_.starts[index_of(node)], 4 * ahead); edge < end; ++edge) {
      const auto if_far = [&](std::uint32_t steps, const auto& fetch) {
        const NodeId consumer = consumers_.items[edge - steps * ahead];
        if (index_of(consumer) > index_of(node) + far) fetch(set_of_[consumer]);
      };
      if_far(4, [](const SetId& set) { __builtin_prefetch(&set); });
      if_far(3, [&](SetId set) { sets_.prefetch(set); });
      if_far(2, [&](SetId set) { sets_.prefetch_edges(set); });
      if_far(1, [&](SetId set) { sets_.prefetch_neighbours(set); });
    }
  }

  /// The lowest rank among the consumers' sets, with the set if only one has it. No second path
  /// can lead to that set, so most nodes join one without any search.
  [[nodiscard]] std::pair<SetId, std::uint32_t> nearest_of(std::span<const NodeId> consumers) {
    SetId nearest = none<SetId>;
    std::uint32_t lowest = index_of(none<NodeId>);
    for (const NodeId consumer : consumers) {
      const SetId set = sets_.root(set_of_[consumer]);
      const std::uint32_t rank = sets_.rank(set);
      if (rank == lowest && set != nearest) nearest = none<SetId>;
      nearest = rank < lowest ? set : nearest;
      lowest = std::min(lowest, rank);
    }
    return {nearest, lowest};
  }

  void try_join(SetId from, SetId to) {
    if (from == to) return;
    // A search that will fail anyway must leave some of the budget for those after it.
    constexpr std::size_t least = 6;
    const std::size_t allowance = least + budget_ / 16;
    std::size_t steps = allowance;
    sets_.try_merge(from, to, steps);
    budget_ -= std::min(budget_, allowance - steps);
  }

  [[nodiscard]] NodeSets numbered() {
    NodeSets result{.set_of = IdMap<NodeId, SubgraphId>(set_of_.size())};
    IdMap<SetId, SubgraphId> numbers(sets_.size(), none<SubgraphId>);
    for (const SetId set : std::views::reverse(numbers.keys())) {
      if (sets_.root(set) == set && sets_.colour(set) != Colour::host) {
        numbers[set] = SubgraphId{result.count++};
      }
    }
    for (const SetId set : numbers.keys()) numbers[set] = numbers[sets_.root(set)];
    for (const NodeId node : set_of_.keys()) result.set_of[node] = numbers[set_of_[node]];
    return result;
  }

  const Lists<NodeId, NodeId>& consumers_;
  const Colours& colours_;
  SetGraph sets_;
  IdMap<NodeId, SetId> set_of_;
  std::vector<SetId> neighbours_;
  /// The steps of search that each node adds to the budget.
  std::size_t income_;
  std::size_t budget_ = 0;
};

}  // namespace

NodeSets join_neighbours(const Lists<NodeId, NodeId>& consumers, const Colours& colours) {
  return Joiner(consumers, colours).run();
}

}  // namespace dagcut
