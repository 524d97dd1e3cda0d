#include "dagcut/graph/topological_order.hpp"

#include <algorithm>

namespace dagcut {
namespace {

enum class Visit : std::uint8_t { unseen, open, done };

struct Frame {
  NodeId node;
  std::uint32_t next_edge;
};

Cycle cycle_through(NodeId start, const Array<Frame>& stack) {
  Cycle cycle;
  for (const Frame& frame : std::views::reverse(stack)) {
    cycle.nodes.push_back(frame.node);
    if (frame.node == start) break;
  }
  return cycle;
}

std::expected<Array<NodeId>, Cycle> post_order(const Lists<NodeId, NodeId>& producers,
                                               const auto& roots) {
  Array<NodeId> order;
  order.reserve(producers.size());
  IdMap<NodeId, Visit> visit(producers.size(), Visit::unseen);
  Array<Frame> stack;
  const auto open = [&](NodeId node) {
    visit[node] = Visit::open;
    stack.push_back({node, producers.starts[index_of(node)]});
  };
  for (const NodeId root : roots) {
    if (visit[root] == Visit::unseen) open(root);
    while (!stack.empty()) {
      auto& [node, edge] = stack.back();
      const std::uint32_t end = producers.starts[index_of(node) + 1];
      while (edge < end && visit[producers.items[edge]] == Visit::done) ++edge;
      if (edge == end) {
        visit[node] = Visit::done;
        order.push_back(node);
        stack.pop_back();
      } else if (const NodeId producer = producers.items[edge]; visit[producer] == Visit::open) {
        return std::unexpected(cycle_through(producer, stack));
      } else {
        open(producer);
      }
    }
  }
  return order;
}

}  // namespace

std::expected<Array<NodeId>, Cycle> topological_order(const Lists<NodeId, NodeId>& producers) {
  return post_order(producers, producers.keys());
}

std::expected<Array<NodeId>, Cycle> depth_first_order(const Lists<NodeId, NodeId>& producers) {
  return post_order(producers, std::views::reverse(producers.keys()));
}

}  // namespace dagcut
