#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "dagcut/partition/grouping.hpp"

namespace dagcut {

/// An acyclic graph of sets that grows at its start, and merges neighbours if it can stay acyclic.
///
/// Two neighbours may merge if no other path leads from one to the other. As in Pearce and Kelly,
/// "A dynamic topological sort algorithm for directed acyclic graphs", an order confines the search
/// to what lies between the two. Here the order may have ties. Invariant: rank never falls along
/// an edge. So the search can run from both ends in turn and stop when either side is done; that
/// side alone moves, to the rank of the other end.
class SetGraph {
 public:
  enum class SetId : std::uint32_t {};

  /// Reserves room, which costs no memory until it is used.
  SetGraph(std::size_t most_sets, std::size_t most_edges);

  /// `rank` must be below that of every set that it will get an edge to.
  SetId add_set(Colour colour, std::uint32_t rank) {
    return parents_.add(sets_.add({.colour = colour, .rank = rank}));
  }
  /// `from` must not rank above `to`. Two sets mostly meet along many edges in a row, so this
  /// returns false, and adds nothing, if it remembers the same edge.
  bool add_edge(SetId from, SetId to);

  /// The set that `set` has become. All other calls take only such roots.
  [[nodiscard]] SetId root(SetId set) noexcept {
    while (parents_[set] != set) set = parents_[set] = parents_[parents_[set]];
    return set;
  }
  // Hints for a search that may soon reach a set. Each reads what the one before it fetched.
  void prefetch(SetId set) const noexcept {
    __builtin_prefetch(parents_.data() + index_of(set));
    __builtin_prefetch(sets_.data() + index_of(set));
  }
  void prefetch_edges(SetId set) const noexcept;
  void prefetch_neighbours(SetId set) const noexcept;
  [[nodiscard]] std::size_t size() const noexcept { return sets_.size(); }
  [[nodiscard]] Colour colour(SetId set) const noexcept { return sets_[set].colour; }
  [[nodiscard]] std::uint32_t rank(SetId set) const noexcept { return sets_[set].rank; }

  /// Merges the two unless a path through a third set leads from one to the other. Each edge
  /// looked at uses up one of `steps`; when they run out, it gives up.
  void try_merge(SetId from, SetId to, std::size_t& steps);

  /// Makes up for giving up: merges each region, which is all that was ever tried together, if it
  /// lies on no cycle when all regions are contracted. Linear time. Only `root` and `colour` may
  /// be called afterwards.
  void merge_regions_on_no_cycle();

 private:
  enum class EdgeId : std::uint32_t {};
  enum Direction : std::uint8_t { forward, backward };
  enum class Progress : std::uint8_t {
    searching,
    exhausted,
    found_path,
    /// The path leaves the colour, which proves that the region lies on a cycle.
    found_detour,
  };

  struct EdgeList {
    EdgeId newest = none<EdgeId>;
    EdgeId oldest = none<EdgeId>;
  };

  struct Set {
    Colour colour;
    std::uint32_t rank;
    std::uint32_t reached_by = 0;
    std::array<EdgeList, 2> edges{};
  };

  struct Edge {
    /// Where it leads in each direction.
    std::array<SetId, 2> end;
    std::array<EdgeId, 2> next;
  };

  /// A merge that did not happen, and how far its search came.
  struct Refusal {
    SetId from;
    SetId to;
    Progress progress;
  };

  /// One half of a search: breadth first, one edge a step.
  struct Side {
    Direction direction;
    std::uint32_t mark = 0;
    std::vector<SetId> reached{};
    std::size_t current = 0;
    EdgeId edge{};
  };

  using Pair = std::pair<SetId, SetId>;

  [[nodiscard]] Pair& recent_slot(Pair edge) noexcept;
  [[nodiscard]] bool remembers(Pair edge) noexcept { return recent_slot(edge) == edge; }
  void prefetch(EdgeId edge) const noexcept {
    if (edge != none<EdgeId>) __builtin_prefetch(&edges_[edge]);
  }
  void start(Side& side, SetId set);
  [[nodiscard]] Progress step(Side& side, const Side& other);
  void merge(SetId a, SetId b) noexcept;

  /// Apart from the rest, as most look-ups only pass through a set that has been merged.
  IdMap<SetId, SetId> parents_;
  IdMap<SetId, Set> sets_;
  IdMap<EdgeId, Edge> edges_;
  /// A cache of edges, which forgets by collision.
  std::vector<Pair> recent_;
  Array<Refusal> refusals_;
  Side ahead_{forward};
  Side behind_{backward};
  std::uint32_t marks_ = 0;
};

}  // namespace dagcut
