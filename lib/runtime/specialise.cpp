#include "runtime/specialise.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "dagcut/formats/format.hpp"
#include "dagcut/graph/builder.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

const Type& type_of(const Given& given) {
  const auto* tensor = std::get_if<Tensor>(&given);
  return tensor != nullptr ? tensor->type() : std::get<Type>(given);
}

/// Borrows the elements, so that a weights file is read once however many shapes follow.
Tensor in_memory(const Tensor& tensor) {
  if (tensor.external() == nullptr) return tensor;
  return {tensor.type(), tensor.bytes(), std::make_shared<Tensor>(tensor)};
}

bool is_fixed(const Graph& graph, ValueId value) {
  return graph.origin(value) == Origin::omitted || size_of(graph.type(value)).exact;
}

bool may_be_a_shape(const Graph& graph, ValueId value) {
  const ElementType element = graph.type(value).element;
  return graph.origin(value) == Origin::result &&
         (element == ElementType::int64 || element == ElementType::int32 ||
          element == ElementType::boolean);
}

}  // namespace

bool is_settled(const Graph& graph, ValueId value) {
  return is_fixed(graph, value) && !may_be_a_shape(graph, value);
}

Type type_of(const Buffer& buffer) {
  return Type::tensor(buffer.element, {buffer.shape.begin(), buffer.shape.end()});
}

void append_type(std::string& key, const Buffer& buffer) {
  const std::array<std::size_t, 2> head{std::to_underlying(buffer.element), buffer.shape.size()};
  key.append(reinterpret_cast<const char*>(head.data()), sizeof head);
  key.append(reinterpret_cast<const char*>(buffer.shape.data()), buffer.shape.size_bytes());
}

Graph with_arguments(const Graph& subgraph, std::span<const Given> arguments) {
  GraphBuilder builder(subgraph);
  IdMap<ValueId, ValueId> copies(subgraph.value_count(), omitted);
  const auto add_weight = [&](ValueId value, const Tensor& tensor) {
    copies[value] = builder.add_weight(
        {.name = subgraph.name(value), .type = builder.intern(tensor.type()), .tensor = &tensor});
  };
  bool retyped = false;
  for (const ValueId input : subgraph.inputs()) {
    if (is_held(subgraph, input)) continue;
    const Given& given = arguments.front();
    arguments = arguments.subspan(1);
    retyped = retyped || type_of(given) != subgraph.type(input);
    if (const auto* tensor = std::get_if<Tensor>(&given)) {
      add_weight(input, *tensor);
    } else {
      copies[input] =
          builder.add_input({.name = subgraph.name(input), .type = builder.intern(type_of(given))});
    }
  }
  for (const ValueId value : subgraph.values()) {
    if (!subgraph.producer(value) && is_held(subgraph, value)) {
      add_weight(value, in_memory(*subgraph.tensor(value)));
    }
  }

  for (const NodeId node : subgraph.nodes()) {
    NodeSpec spec = builder.spec_of(subgraph, node);
    std::vector<ValueId> operands(std::from_range, subgraph.operands(node));
    for (ValueId& value : operands) value = value == omitted ? omitted : copies[value];
    std::vector<ValueSpec> results(std::from_range, spec.outputs);
    for (ValueSpec& result : results) {
      if (retyped && result.tensor == nullptr) result.type = TypeId::unknown;
    }
    spec.operands = operands;
    spec.outputs = results;
    const NodeId copy = builder.add_copy(subgraph, node, spec);
    for (const auto [value, result] :
         std::views::zip(subgraph.outputs(node), builder.graph().outputs(copy))) {
      copies[value] = result;
    }
  }
  for (const OrderEdge edge : subgraph.order_edges()) builder.add_order_edge(edge);
  for (const ValueId value : subgraph.outputs()) builder.add_output(copies[value]);
  return std::move(builder).finish();
}

Graph fix_shapes(const Graph& bound, const std::vector<TypeRule>& rules) {
  const bool settled =
      std::ranges::all_of(bound.values(), [&](ValueId value) { return is_settled(bound, value); });
  // The other formats have no rules for types.
  const Format* format = bound.format() == "onnx" ? find_format("onnx") : nullptr;
  std::string warning;
  const Graph graph =
      settled || format == nullptr
          ? bound
          : format->prepare(bound, {.preparation = {.fold_shapes = true},
                                    .type_rules = rules,
                                    .warn = [&](std::string_view text) { warning = text; }});
  for (const NodeId node : graph.nodes()) {
    for (const ValueId value : graph.outputs(node)) {
      if (is_fixed(graph, value)) continue;
      throw Error(fmt::format("{} gives {}, which is no fixed shape{}{}", describe(graph, node),
                              printable(to_string(graph.type(value))), warning.empty() ? "" : "; ",
                              warning));
    }
  }
  return graph;
}

}  // namespace dagcut
