#include "dagcut/graph/print.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagcut {

std::string print_node(const Graph& graph, NodeId id) {
  const Operator& op = graph.op(id);
  std::string text = names(graph, graph.outputs(id)) + " = ";
  if (graph.traits(id).fused) {
    text += '[' + print_graph(graph.fused_body(id)) + ']';
  } else {
    text += op.domain.empty() ? op.name : op.domain + '.' + op.name;
  }
  std::vector<std::string> attributes;
  for (const auto& [name, held] : graph.attributes(id)) {
    attributes.push_back(name + '=' + to_string(held));
  }
  if (!attributes.empty()) text += fmt::format("<{}>", fmt::join(attributes, ", "));
  text += '(' + names(graph, graph.inputs(id)) + ')';
  for (const Body& body : graph.bodies(id)) text += '{' + print_graph(body.graph) + '}';
  return text;
}

std::string print_graph(const Graph& graph) {
  std::string text;
  for (const NodeId id : graph.nodes()) text += print_node(graph, id) + "; ";
  return text + "outputs: " + names(graph, graph.outputs());
}

}  // namespace dagcut
