#include "partition/grouping/placement.hpp"

#include "partition/grouping/node_sets.hpp"

namespace dagcut {
namespace {

/// Counts the ports that a value takes up under one placement.
class PortCounter {
 public:
  PortCounter(const Phases& phases, std::uint32_t levels)
      : phases_(phases), last_value_(2 * std::size_t{levels} + 1, none<ValueId>) {}

  [[nodiscard]] std::int64_t count(const Mirror& mirror, ValueId value, bool graph_output) {
    const NodeId producer = mirror.producer(value);
    const std::uint32_t home = producer == none<NodeId> ? 0 : phases_[producer];
    last_value_[home] = value;
    std::uint32_t inputs = 0;
    std::uint32_t leaves = graph_output ? 1 : 0;
    for (const NodeId reader : mirror.readers(value)) {
      const std::uint32_t phase = phases_[reader];
      const std::uint32_t is_new = std::exchange(last_value_[phase], value) != value ? 1 : 0;
      inputs += is_new & phase;
      leaves |= is_new;
    }
    return inputs + (leaves & home);
  }

 private:
  const Phases& phases_;
  Array<ValueId> last_value_;
};

/// A constant node is on the host and waits for nothing, so it can always run first.
bool is_free_for_all(const Mirror& mirror, ValueId weight, const Phases& earliest) {
  const NodeId producer = mirror.producer(weight);
  return producer == none<NodeId> || earliest[producer] == 0;
}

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

  IdMap<NodeId, double> saved_if_late(mirror.node_count());
  PortCounter early(phases, earliest.levels);
  PortCounter late(latest, earliest.levels);
  for (const ValueId value : mirror.values()) {
    const ValueCost cost = costs[value];
    if (cost.weight && is_free_for_all(mirror, value, phases)) continue;
    NodeId cluster = mirror.producer(value);
    if (cluster != none<NodeId> && !is_movable(cluster)) cluster = none<NodeId>;
    for (const NodeId reader : mirror.readers(value)) {
      if (!is_movable(reader)) continue;
      cluster = cluster == none<NodeId> ? reader : clusters.unite(cluster, reader);
    }
    if (cluster == none<NodeId>) continue;
    const std::int64_t fewer_ports = early.count(mirror, value, cost.graph_output) -
                                     late.count(mirror, value, cost.graph_output);
    saved_if_late[cluster] += static_cast<double>(fewer_ports) * static_cast<double>(cost.bytes);
  }

  for (const NodeId node : std::views::reverse(mirror.nodes())) {
    saved_if_late[clusters.parent(node)] += std::exchange(saved_if_late[node], 0);
  }
  for (const NodeId node : mirror.nodes()) {
    const double saved = saved_if_late[node] = saved_if_late[clusters.parent(node)];
    phases[node] = saved > 0 ? latest[node] : phases[node];
  }
  return std::move(phases);
}

}  // namespace dagcut
