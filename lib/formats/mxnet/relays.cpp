#include "formats/mxnet/relays.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/rewriter.hpp"

#include "formats/mxnet/walk.hpp"
#include "formats/nnvm/nnvm.hpp"

namespace dagcut::mxnet {
namespace {

ValueId add_operator(GraphBuilder& builder, std::string_view op, NodeSpec spec) {
  const std::array outputs{ValueSpec{}};
  spec.op = builder.intern(Operator{.name = std::string(op)});
  spec.outputs = outputs;
  return builder.graph().outputs(builder.add_node(spec)).front();
}

ValueId add_copy(GraphBuilder& builder, std::string_view name, ValueId value) {
  const Attributes mark{{std::string(nnvm::backend_key), true}};
  return add_operator(
      builder, "_copy",
      {.name = name, .operands = std::array{value}, .attributes = builder.intern(mark)});
}

/// A copy of `graph` in which each output that has a name passes through a copy of that name.
Graph with_copies(const Graph& graph, const std::map<ValueId, std::string>& names) {
  if (names.empty()) return graph;
  Rewriter rewriter(graph);
  for (const NodeId node : graph.nodes()) rewriter.copy(node);
  for (const auto& [output, name] : names) {
    rewriter.map(output, add_copy(rewriter.builder(), name, rewriter[output]));
  }
  return std::move(rewriter).finish();
}

/// The node that makes an output of a fused node, and which of its results that is.
std::optional<std::pair<std::string, std::size_t>> inner_source(const Graph& body,
                                                                std::size_t position) {
  const ValueId output = body.outputs()[position];
  const auto node = body.producer(output);
  if (!node) return std::nullopt;
  const std::size_t result = index_of(output) - index_of(body.outputs(*node).front());
  if (body.traits(*node).fused) return inner_source(body.fused_body(*node), result);
  return std::pair(std::string(body.name(*node)), result);
}

/// Gives its first input, and looks only at the shape of its second.
Graph waiting_body() {
  GraphBuilder builder;
  const ValueId value = builder.add_input({.name = "value"});
  const ValueId earlier = builder.add_input({.name = "earlier"});
  add_operator(builder, "shape_array", {.name = "wait", .operands = std::array{earlier}});
  builder.add_output(add_operator(builder, "_copy", {.name = "go", .operands = std::array{value}}));
  builder.add_order_edge({NodeId{0}, NodeId{1}});
  return std::move(builder).finish();
}

bool is_effect(const OrderEdge& edge) { return edge.kind == OrderEdge::Kind::effect; }

bool walk_keeps_effects_in_order(const Graph& graph) {
  if (std::ranges::none_of(graph.order_edges(), is_effect)) return true;
  IdMap<NodeId, std::uint32_t> turns(graph.node_count());
  std::uint32_t turn = 0;
  Walk walk(graph, {.node = [&](NodeId node) { turns[node] = ++turn; }});
  for (const ValueId output : graph.outputs()) walk.from(output);
  return std::ranges::all_of(graph.order_edges(), [&](const OrderEdge& edge) {
    return !is_effect(edge) || (turns[edge.from] != 0 && turns[edge.from] < turns[edge.to]);
  });
}

/// A variable that is written to must be an operand itself, so another one does the waiting.
std::optional<std::size_t> unwritten_operand(const Graph& graph, NodeId node) {
  const auto versions = versions_of(graph, node);
  for (const auto [position, operand] : std::views::enumerate(graph.inputs(node))) {
    if (operand != omitted && (graph.producer(operand) || versions[position] == 0)) return position;
  }
  // It only reads what others wrote.
  return graph.inputs(node).empty() ? std::nullopt : std::optional(0UZ);
}

}  // namespace

Graph with_copied_outputs(const Graph& body) {
  std::map<ValueId, std::string> names;
  for (const ValueId output : body.outputs())
    names[output] = fmt::format("copy{}", index_of(output));
  return with_copies(body, names);
}

Graph with_output_names(const Graph& lowered, const Graph& original) {
  std::map<ValueId, std::string> names;
  std::map<NodeId, Graph> bodies;
  for (const auto [output, now] : std::views::zip(original.outputs(), lowered.outputs())) {
    const auto node = original.producer(output);
    if (!node || !original.traits(*node).fused) continue;
    if (!bodies.contains(*node)) bodies.emplace(*node, original.fused_body(*node));
    const std::size_t position = index_of(output) - index_of(original.outputs(*node).front());
    const auto source = inner_source(bodies.at(*node), position);
    if (source && source->second == 0) names[now] = source->first;
  }
  return with_copies(lowered, names);
}

Graph with_effects_in_order(const Graph& graph) {
  if (walk_keeps_effects_in_order(graph)) return graph;
  Rewriter rewriter(graph);
  GraphBuilder& builder = rewriter.builder();
  const Body body{.graph = waiting_body()};
  const AttributesId marks = builder.intern(Attributes{
      {std::string(nnvm::waiting_key), true},
      {std::string(nnvm::subgraph_key), nnvm::write(body.graph, JsonWriter::Style::compact)}});
  for (const NodeId node : graph.nodes()) {
    std::vector<ValueId> operands;
    for (const ValueId value : graph.operands(node)) operands.push_back(rewriter[value]);
    for (const OrderEdge edge : std::views::filter(graph.order_edges(node), is_effect)) {
      const auto position = unwritten_operand(graph, node);
      if (!position || graph.outputs(edge.from).empty()) continue;
      ValueId& operand = operands[*position];
      operand = add_operator(
          builder, nnvm::cached_op,
          {.name = fmt::format("{}{}", nnvm::waiting_key, builder.graph().node_count()),
           .operands = std::array{operand, rewriter[graph.outputs(edge.from).front()]},
           .attributes = marks,
           .bodies = {&body, 1}});
    }
    NodeSpec spec = rewriter.spec_of(node);
    spec.operands = operands;
    rewriter.copy(node, spec);
  }
  return std::move(rewriter).finish();
}

}  // namespace dagcut::mxnet
