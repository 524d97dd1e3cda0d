#include "formats/mxnet/walk.hpp"

#include "formats/json_format.hpp"

namespace dagcut::mxnet {

void Walk::from(ValueId output) {
  std::vector<std::pair<NodeId, std::size_t>> stack;
  const auto enter = [&](NodeId node) {
    if (std::exchange(reached_[node], 1) == 0) stack.emplace_back(node, 0);
  };
  const auto meet = [&](ValueId value) {
    if (value == omitted) return;
    const auto producer = graph_.producer(value);
    producer ? enter(*producer) : visitor_.variable(value);
  };
  meet(output);
  while (!stack.empty()) {
    const auto [node, next] = stack.back();
    ++stack.back().second;
    const auto inputs = graph_.inputs(node);
    if (next < inputs.size()) {
      meet(inputs[next]);
    } else if (const auto edges = graph_.order_edges(node); next - inputs.size() < edges.size()) {
      const OrderEdge edge = edges[next - inputs.size()];
      if (edge.kind == OrderEdge::Kind::control) enter(edge.from);
    } else {
      visitor_.node(node);
      stack.pop_back();
    }
  }
}

std::vector<std::uint32_t> versions_of(const Graph& graph, NodeId node) {
  std::vector<std::uint32_t> versions;
  const JsonPayload form(graph.payload(node));
  if (const auto noted = form.find("versions")) {
    for (const Json each : noted->elements()) versions.push_back(each.integer<std::uint32_t>());
  }
  versions.resize(graph.inputs(node).size());
  return versions;
}

}  // namespace dagcut::mxnet
