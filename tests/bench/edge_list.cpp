// Plans one workload as a list of edges, through the C++ or the C interface, and prints JSON.
//
//     edge_list GRAPH.edges c++|c

#include "dagcut/partition/edge_list.hpp"

#include <chrono>
#include <cstdio>

#include "dagcut/c/edges.h"

#include "workload.hpp"

using namespace dagcut;

namespace {

template <class Edge>
void time_planning(const Graph& graph, const auto& count_groups) {
  std::vector<Edge> edges;
  std::vector<std::uint8_t> accepted;
  for (const NodeId node : graph.nodes()) {
    accepted.push_back(graph.op(node).name == "Relu" || graph.op(node).name == "Add" ? 1 : 0);
    for (const ValueId value : graph.inputs(node)) {
      if (const auto from = graph.producer(value))
        edges.emplace_back(index_of(*from), index_of(node));
    }
  }
  const auto start = std::chrono::steady_clock::now();
  const std::size_t groups = count_groups(edges, accepted);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("{\"subgraphs\": %zu, \"seconds\": %f}\n", groups, time.count());
}

std::size_t count_in_c(std::span<const DagcutEdge> edges, std::span<const std::uint8_t> accepted) {
  DagcutEdgeList list{};
  list.table = DAGCUT_TABLE(DagcutEdgeList);
  list.accepted = accepted.data();
  list.vertex_count = accepted.size();
  list.edges = edges.data();
  list.edge_count = edges.size();
  DagcutEdgePlan* plan = nullptr;
  DagcutError error{};
  if (dagcut_plan_edges(&list, DAGCUT_GROUP_FEWEST, &plan, &error) != DAGCUT_OK) {
    throw Error("dagcut_plan_edges failed");
  }
  const std::size_t groups = dagcut_edge_plan_size(plan);
  dagcut_edge_plan_free(plan);
  return groups;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const Graph graph = bench::read_workload(arguments.at(1));
  if (arguments.at(2) == "c") {
    time_planning<DagcutEdge>(graph, count_in_c);
  } else {
    time_planning<DataEdge>(graph, [](const auto& edges, const auto& accepted) {
      return EdgeListPlan(edges, accepted).size();
    });
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
