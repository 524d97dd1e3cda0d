#include "partition/grouping/placement.hpp"

#include "partition/grouping/node_sets.hpp"

namespace dagcut {
namespace {

/// Counts the ports that one value takes up under one placement: an input of each subgraph that
/// reads it, and an output of the one that it leaves.
class PortCount {
 public:
  /// `home` is the producer's phase. `last_value` remembers, for each phase, what it last read.
  PortCount(ValueId value, std::uint32_t home, bool graph_output, ValueId* last_value) noexcept
      : value_(value), home_(home), leaves_(graph_output ? 1 : 0), last_value_(last_value) {}

  void read_in(std::uint32_t phase) noexcept {
    const std::uint32_t is_outside = phase != home_ ? 1 : 0;
    const std::uint32_t is_first = std::exchange(last_value_[phase], value_) != value_ ? 1 : 0;
    inputs_ += is_outside & is_first & phase;
    leaves_ |= is_outside;
  }

  [[nodiscard]] std::uint64_t total() const noexcept { return inputs_ + (leaves_ & home_); }

 private:
  ValueId value_;
  std::uint32_t home_;
  std::uint32_t inputs_ = 0;
  std::uint32_t leaves_;
  ValueId* last_value_;
};

}  // namespace

Phases place(const Mirror& mirror, const NodeSets& units, const ValueCosts& costs,
             EarliestPhases earliest, const Phases& latest) {
  Phases& phases = earliest.phases;
  if (phases == latest) return std::move(phases);
  const auto is_movable = [&](NodeId node) { return phases[node] != latest[node]; };

  DisjointSets clusters(mirror.node_count());
  clusters.unite(units);
  for (const OrderEdge edge : mirror.order_edges()) {
    if (is_movable(edge.from) && is_movable(edge.to)) clusters.unite(edge.from, edge.to);
  }

  // Signed amounts, in arithmetic that wraps: absurd sizes may spoil the choice, but nothing else.
  IdMap<NodeId, std::uint64_t> saved_if_late(mirror.node_count());
  const std::size_t phase_count = 2 * std::size_t{earliest.levels} + 1;
  Array<ValueId> last_value(2 * phase_count, none<ValueId>);
  for (const ValueId value : mirror.values()) {
    const auto readers = mirror.readers(value);
    if (readers.empty()) continue;  // It costs the same wherever it is made.
    const ValueCost cost = costs[value];
    const NodeId producer = mirror.producer(value);
    const std::uint32_t first = producer == none<NodeId> ? 0 : phases[producer];
    const std::uint32_t last = producer == none<NodeId> ? 0 : latest[producer];
    if (cost.weight && first == 0) continue;  // It is there from the start, and free.

    PortCount early(value, first, cost.graph_output, last_value.data());
    PortCount late(value, last, cost.graph_output, last_value.data() + phase_count);
    NodeId cluster = first != last ? clusters.root(producer) : none<NodeId>;
    for (const NodeId reader : readers) {
      early.read_in(phases[reader]);
      late.read_in(latest[reader]);
      if (is_movable(reader)) cluster = clusters.absorb(cluster, reader);
    }
    if (cluster != none<NodeId>)
      saved_if_late[cluster] += (early.total() - late.total()) * cost.bytes;
  }

  for (const NodeId node : std::views::reverse(mirror.nodes())) {
    saved_if_late[clusters.parent(node)] += std::exchange(saved_if_late[node], 0);
  }
  for (const NodeId node : mirror.nodes()) {
    const std::uint64_t saved = saved_if_late[node] = saved_if_late[clusters.parent(node)];
    phases[node] += (latest[node] - phases[node]) * (static_cast<std::int64_t>(saved) > 0 ? 1 : 0);
  }
  return std::move(phases);
}

}  // namespace dagcut
