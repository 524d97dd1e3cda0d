#include "partition/grouping/node_sets.hpp"

namespace dagcut {

void DisjointSets::unite(const NodeSets& sets) {
  IdMap<SubgraphId, NodeId> first(sets.count, none<NodeId>);
  for (const NodeId node : sets.set_of.keys()) {
    const SubgraphId set = sets.set_of[node];
    if (set != none<SubgraphId>) first[set] = unite(std::min(first[set], node), node);
  }
}

NodeSets DisjointSets::sets(const Colours& colours) const {
  NodeSets sets{.set_of = IdMap<NodeId, SubgraphId>(parent_.size())};
  std::uint32_t count = 0;
  for (const NodeId node : parent_.keys()) {
    const bool accepted = colours[node] != Colour::host;
    sets.set_of[node] = accepted ? SubgraphId{count} : none<SubgraphId>;
    sets.set_of[node] = sets.set_of[parent_[node]];
    count +=
        static_cast<std::uint32_t>(accepted) & static_cast<std::uint32_t>(parent_[node] == node);
  }
  sets.count = count;
  return sets;
}

IdMap<SubgraphId, std::uint32_t> sizes_of(const NodeSets& sets) {
  IdMap<SubgraphId, std::uint32_t> sizes(sets.count);
  for (const SubgraphId set : sets.set_of) {
    if (set != none<SubgraphId>) ++sizes[set];
  }
  return sizes;
}

void close_gaps(NodeSets& sets) {
  auto numbers = sizes_of(sets);
  sets.count = 0;
  for (std::uint32_t& entry : numbers) entry = entry == 0 ? 0 : sets.count++;
  for (SubgraphId& set : sets.set_of) {
    if (set != none<SubgraphId>) set = SubgraphId{numbers[set]};
  }
}

NodeSets concatenate(const NodeSets& first, const NodeSets& second) {
  NodeSets both{.set_of = first.set_of, .count = first.count + second.count};
  for (const NodeId node : both.set_of.keys()) {
    if (both.set_of[node] == none<SubgraphId> && set_of(second, node) != none<SubgraphId>) {
      both.set_of[node] = SubgraphId{first.count + index_of(second.set_of[node])};
    }
  }
  close_gaps(both);
  return both;
}

Colours colour_each(const NodeSets& sets) {
  static_assert(Colour{index_of(none<SubgraphId>) + 1} == Colour::host);
  Colours colours(sets.set_of.size());
  for (const NodeId node : colours.keys()) colours[node] = Colour{index_of(sets.set_of[node]) + 1};
  return colours;
}

NodeSets regions_of(const Dag& dag, const Colours& colours) {
  DisjointSets regions(dag.size());
  for (const NodeId node : dag.keys()) {
    if (colours[node] == Colour::host) continue;
    for (const NodeId producer : dag[node]) {
      if (colours[producer] == colours[node]) regions.unite(producer, node);
    }
  }
  return regions.sets(colours);
}

}  // namespace dagcut
