#include "partition/grouping/set_graph.hpp"

#include <algorithm>
#include <bit>

#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {

SetGraph::SetGraph(std::size_t most_sets, std::size_t most_edges)
    : recent_(std::bit_ceil(std::clamp(most_edges, 2UZ, 1UZ << 14)), {none<SetId>, none<SetId>}) {
  parents_.reserve(most_sets);
  sets_.reserve(most_sets);
  edges_.reserve(most_edges);
  refusals_.reserve(most_edges);
}

SetGraph::Pair& SetGraph::recent_slot(Pair edge) noexcept {
  return recent_[(index_of(edge.first) * 61 + index_of(edge.second)) & (recent_.size() - 1)];
}

bool SetGraph::add_edge(SetId from, SetId to) {
  if (std::exchange(recent_slot({from, to}), {from, to}) == Pair(from, to)) return false;
  EdgeList& outgoing = sets_[from].edges[forward];
  EdgeList& incoming = sets_[to].edges[backward];
  const EdgeId edge = edges_.add({.end = {to, from}, .next = {outgoing.newest, incoming.newest}});
  outgoing = {.newest = edge, .oldest = std::min(outgoing.oldest, edge)};
  incoming = {.newest = edge, .oldest = std::min(incoming.oldest, edge)};
  return true;
}

void SetGraph::merge(SetId a, SetId b) noexcept {
  const auto [older, newer] = std::minmax(a, b);
  parents_[newer] = older;
  for (const Direction direction : {forward, backward}) {
    const EdgeList front = sets_[newer].edges[direction];
    EdgeList& back = sets_[older].edges[direction];
    if (front.newest == none<EdgeId>) continue;
    edges_[front.oldest].next[direction] = std::exchange(back.newest, front.newest);
    if (back.oldest == none<EdgeId>) back.oldest = front.oldest;
  }
}

void SetGraph::prefetch_edges(SetId set) const noexcept {
  prefetch(parents_[set]);
  if (parents_[set] != set) return;
  for (const EdgeList list : sets_[set].edges) prefetch(list.newest);
}

void SetGraph::prefetch_neighbours(SetId set) const noexcept {
  for (const Direction direction : {forward, backward}) {
    const EdgeId edge = sets_[parents_[set]].edges[direction].newest;
    if (edge == none<EdgeId> || parents_[set] != set) {
      prefetch(edge);
    } else {
      prefetch(edges_[edge].end[direction]);
      prefetch(edges_[edge].next[direction]);
    }
  }
}

void SetGraph::start(Side& side, SetId set) {
  side.mark = sets_[set].reached_by = ++marks_;
  side.reached.clear();
  side.reached.push_back(set);
  side.current = 0;
  side.edge = sets_[set].edges[side.direction].newest;
}

inline SetGraph::Progress SetGraph::step(Side& side, const Side& other) {
  const Direction direction = side.direction;
  while (side.edge == none<EdgeId>) {
    if (++side.current == side.reached.size()) return Progress::exhausted;
    side.edge = sets_[side.reached[side.current]].edges[direction].newest;
  }
  const Edge& edge = edges_[side.edge];
  side.edge = edge.next[direction];
  prefetch(side.edge);
  prefetch(edge.end[direction]);
  const SetId next = root(edge.end[direction]);
  const SetId goal = other.reached.front();
  Set& set = sets_[next];
  if (set.reached_by == side.mark || (next == goal && side.current == 0) ||
      (direction == forward ? set.rank > rank(goal) : set.rank < rank(goal))) {
    return Progress::searching;
  }
  // Asking the cache saves going through all the edges of a large set to find one.
  if (set.reached_by == other.mark ||
      remembers(direction == forward ? Pair(next, goal) : Pair(goal, next))) {
    return set.colour == colour(goal) ? Progress::found_path : Progress::found_detour;
  }
  set.reached_by = side.mark;
  side.reached.push_back(next);
  prefetch(set.edges[direction].newest);
  return Progress::searching;
}

void SetGraph::try_merge(SetId from, SetId to, std::size_t& steps) {
  start(ahead_, from);
  start(behind_, to);
  Side* side = &behind_;
  Side* other = &ahead_;
  Progress progress = Progress::searching;
  for (; steps > 0 && progress == Progress::searching; --steps) {
    std::swap(side, other);
    progress = step(*side, *other);
  }
  if (progress != Progress::exhausted) {
    refusals_.push_back({from, to, progress});
    return;
  }
  const std::uint32_t new_rank = rank(other->reached.front());
  for (const SetId set : side->reached) sets_[set].rank = new_rank;
  merge(from, to);
}

void SetGraph::merge_regions_on_no_cycle() {
  if (!std::ranges::contains(refusals_, Progress::searching, &Refusal::progress)) return;
  DisjointSets regions(size());
  for (const SetId set : sets_.keys()) {
    regions.unite(NodeId{index_of(parents_[set])}, NodeId{index_of(set)});
  }
  const auto region_of = [&](SetId set) { return regions.root(NodeId{index_of(set)}); };
  for (const Refusal& refusal : refusals_)
    regions.absorb(region_of(refusal.from), region_of(refusal.to));

  std::vector<bool> has_detour(size());
  for (const auto& [from, _, progress] : refusals_) {
    if (progress == Progress::found_detour) has_detour[index_of(region_of(from))] = true;
  }
  const auto is_settled = [&](const Refusal& refusal) {
    return refusal.progress != Progress::searching || has_detour[index_of(region_of(refusal.from))];
  };
  if (std::ranges::all_of(refusals_, is_settled)) return;

  // Most edges lie inside a region, and so matter to no cycle.
  IdMap<SetId, NodeId> roots(size());
  for (const SetId set : sets_.keys()) roots[set] = region_of(set);
  Array<std::pair<NodeId, NodeId>> crossing(edges_.size());
  std::size_t crossings = 0;
  for (const Edge& edge : edges_) {
    const auto [from, to] =
        crossing[crossings] = {roots[edge.end[backward]], roots[edge.end[forward]]};
    crossings += from != to ? 1 : 0;
  }
  const NodeSets cycles = cycles_of(bucket<NodeId, NodeId>(size(), [&](const auto& put) {
    for (const auto& [from, to] : std::span(crossing).first(crossings)) put(from, to);
  }));
  for (const SetId set : sets_.keys()) {
    const NodeId region = roots[set];
    if (cycles.set_of[region] == none<SubgraphId>) parents_[set] = SetId{index_of(region)};
  }
}

}  // namespace dagcut
