#include <utility>
#include <vector>

#include "dagcut/support/error.hpp"

#include "formats/nnvm/nnvm.hpp"

namespace dagcut::nnvm {

void for_each_entry(const Graph& graph, const std::function<void(ValueId)>& variable,
                    const std::function<void(NodeId)>& node) {
  std::size_t next = 0;
  const auto variables_before = [&](std::size_t end) {
    for (; next < end; ++next) variable(id_at<ValueId>(next));
  };
  for (const NodeId id : graph.nodes()) {
    const OutputRange results = graph.data().results[id];
    variables_before(index_of(results.first));
    node(id);
    next += results.count;
  }
  variables_before(graph.value_count());
}

Graph relabel(const Graph& graph, std::string payload,
              const std::function<void(GraphBuilder&, ValueId, ValueSpec&)>& change_value,
              const std::function<void(GraphBuilder&, NodeId, NodeSpec&)>& change_node) {
  if (!graph.captures().empty()) throw Error("a graph of this format cannot capture values");
  GraphBuilder builder(graph);
  builder.set_name(std::string(graph.name()));
  builder.set_payload(std::move(payload));
  std::vector<ValueSpec> outputs;
  for_each_entry(
      graph,
      [&](ValueId value) {
        ValueSpec spec = builder.spec_of(graph, value);
        change_value(builder, value, spec);
        graph.origin(value) == Origin::weight ? builder.add_weight(spec) : builder.add_input(spec);
      },
      [&](NodeId node) {
        NodeSpec spec = builder.spec_of(graph, node);
        outputs.assign(spec.outputs.begin(), spec.outputs.end());
        for (const auto [value, output] : std::views::zip(graph.outputs(node), outputs)) {
          change_value(builder, value, output);
        }
        spec.outputs = outputs;
        spec.operands = graph.operands(node);
        if (change_node) change_node(builder, node, spec);
        builder.add_copy(graph, node, spec);
      });
  for (const OrderEdge edge : graph.order_edges()) builder.add_order_edge(edge);
  for (const ValueId value : graph.outputs()) builder.add_output(value);
  return std::move(builder).finish();
}

}  // namespace dagcut::nnvm
