#pragma once

#include <algorithm>
#include <cstddef>

#include "dagcut/partition/grouping.hpp"

namespace dagcut {

/// Union-find over nodes. A set's root is its lowest id and a parent is never above its child,
/// so one sweep in either direction can gather or spread anything without a search.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parent_(count) {
    for (const NodeId node : parent_.keys()) parent_[node] = node;
  }

  [[nodiscard]] NodeId parent(NodeId node) const noexcept { return parent_[node]; }

  [[nodiscard]] NodeId root(NodeId node) noexcept {
    while (parent_[node] != node) node = parent_[node] = parent_[parent_[node]];
    return node;
  }

  /// Returns the root of the union.
  NodeId unite(NodeId a, NodeId b) noexcept { return absorb(root(a), b); }

  /// The same, where `known_root` is a root, or `none` for an empty set.
  NodeId absorb(NodeId known_root, NodeId node) noexcept {
    const NodeId other = root(node);
    const NodeId lowest = std::min(known_root, other);
    return parent_[known_root == none<NodeId> ? other : std::max(known_root, other)] = lowest;
  }

  void unite(const NodeSets& sets);

  /// Numbers the sets by their first nodes, leaving out the sets of host nodes.
  [[nodiscard]] NodeSets sets(const Colours& colours) const;

 private:
  IdMap<NodeId, NodeId> parent_;
};

/// The set that `node` is in. Unlike `set_of`, this allows for sets left empty.
[[nodiscard]] inline SubgraphId set_of(const NodeSets& sets, NodeId node) noexcept {
  return sets.count == 0 ? none<SubgraphId> : sets.set_of[node];
}

/// Closes the gaps in the numbering that emptied sets have left. The order of the sets stays.
void close_gaps(NodeSets& sets);

/// `first`, then what `second` has outside of it.
[[nodiscard]] NodeSets concatenate(const NodeSets& first, const NodeSets& second);

/// How many nodes each set has.
[[nodiscard]] IdMap<SubgraphId, std::uint32_t> sizes_of(const NodeSets& sets);

/// A colour for each set; the host's for nodes in none.
[[nodiscard]] Colours colour_each(const NodeSets& sets);

/// The sets of nodes that edges between equal colours connect, host nodes aside.
[[nodiscard]] NodeSets regions_of(const Dag& dag, const Colours& colours);

}  // namespace dagcut
