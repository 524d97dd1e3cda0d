#include <array>
#include <print>

#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/print.hpp"
#include "dagcut/partition/pass.hpp"

using namespace dagcut;

int main() try {
  GraphBuilder builder;
  const auto add = [&](const char* name, const char* op, auto... operands) {
    const NodeId node = builder.add_node({.op = builder.intern(Operator{.name = op}),
                                          .operands = std::array{operands...},
                                          .outputs = std::array{ValueSpec{.name = name}}});
    return builder.graph().outputs(node).front();
  };
  const ValueId a = add("a", "relu", builder.add_input({.name = "x"}));
  builder.add_output(add("d", "relu", add("c", "add", a, add("b", "sort", a))));
  const Graph graph = std::move(builder).finish();

  Backend npu{.name = "npu"};
  npu.add("all", nodes_where([](NodeView node) { return !node.is("sort"); }), Grouping::fewest);
  const Partition result = partition(graph, npu);

  std::println("{} subgraphs", result.summary.subgraphs);
  for (const NodeId node : result.graph.nodes()) std::println("{}", print_node(result.graph, node));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
