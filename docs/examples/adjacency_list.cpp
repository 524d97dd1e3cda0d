#include <print>

#include <boost/graph/adjacency_list.hpp>

#include "dagcut/partition/own_graph.hpp"

int main() try {
  enum : std::size_t { x, conv, sort, add, relu };
  boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS> graph;
  for (auto [from, to] :
       {std::pair{x, conv}, {conv, sort}, {conv, add}, {sort, add}, {add, relu}}) {
    add_edge(from, to, graph);
  }

  const auto plan = dagcut::plan_graph(graph, [](std::size_t v) { return v != x && v != sort; });

  for (std::size_t group = 0; group < plan.size(); ++group) {
    std::println("group {}: {}", group, plan.members(group));
  }
  std::println("conv and add are apart: {}", plan.why_apart(conv, add)->path);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
