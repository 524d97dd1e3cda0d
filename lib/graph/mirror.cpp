#include "dagcut/graph/mirror.hpp"

#include <algorithm>
#include <numeric>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

Mirror::Mirror(const Graph& graph)
    : Mirror(Wiring{.operands = &graph.data().operands,
                    .producers = &graph.data().producers,
                    .order_edges = graph.order_edges()}) {}

Mirror::Mirror(const Wiring& wiring) : wiring_(wiring), readers_(wiring.producers->size()) {
  list_producers_and_count_consumers();
  list_consumers();
}

// Leaves each value's number of readers in the end of its stretch.
void Mirror::list_producers_and_count_consumers() {
  const auto& operands = *wiring_.operands;
  producers_.starts.resize(operands.size() + 1);
  producers_.items.resize(operands.items.size() + wiring_.order_edges.size());
  auto order_edge = wiring_.order_edges.begin();
  std::uint32_t edges = 0;
  for (const NodeId node : operands.keys()) {
    for (const ValueId value : operands[node]) {
      if (value == omitted) continue;
      ++readers_[value].end;
      // Weights and results mix unpredictably, so write first and then decide whether it counts.
      const NodeId from = producers_.items[edges] = producer(value);
      edges += from != none<NodeId> ? 1 : 0;
    }
    for (; order_edge != wiring_.order_edges.end() && order_edge->to == node; ++order_edge) {
      producers_.items[edges++] = order_edge->from;
    }
    producers_.starts[index_of(node) + 1] = edges;
  }
  producers_.items.resize(edges);
}

// A counting sort, as in `bucket`, with one more list for the values that no node produces.
void Mirror::list_consumers() {
  const auto outside = static_cast<std::uint32_t>(node_count());
  const auto list_of = [&](ValueId value) { return std::min(index_of(producer(value)), outside); };
  auto& starts = consumers_.starts;
  starts.resize(node_count() + 3);
  for (const ValueId value : values()) starts[list_of(value) + 2] += readers_[value].end;
  for (const OrderEdge edge : order_edges()) ++starts[index_of(edge.from) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  consumers_.items.resize(starts.back());

  for (const ValueId value : values()) {
    std::uint32_t& next = starts[list_of(value) + 1];
    const std::uint32_t begin = std::exchange(next, next + readers_[value].end);
    readers_[value] = {.begin = begin, .end = begin};
  }
  for (const NodeId node : nodes()) {
    for (const ValueId value : operands(node)) {
      if (value != omitted) consumers_.items[readers_[value].end++] = node;
    }
  }
  for (const OrderEdge edge : order_edges()) {
    consumers_.items[starts[index_of(edge.from) + 1]++] = edge.to;
  }
  starts.resize(node_count() + 1);
}

}  // namespace dagcut
