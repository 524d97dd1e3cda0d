// Plans one workload with a stateful selector, and prints its figures as JSON.
//
//     selectors GRAPH.edges chain|BACKEND.toml

#include <fmt/format.h>

#include "dagcut/backends/file.hpp"
#include "dagcut/partition/pass.hpp"

#include "chain_selector.hpp"
#include "workload.hpp"

using namespace dagcut;

namespace {

Backend chain_backend() {
  Backend backend{.name = "chain"};
  backend.add("chain", [] { return std::make_unique<bench::ChainSelector>(); });
  return backend;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const Graph graph = bench::read_workload(arguments.at(1));
  const Backend backend =
      arguments.at(2) == "chain" ? chain_backend() : read_backend_file(arguments[2]);
  const Summary summary = partition(graph, backend).summary;
  fmt::print("{{\"subgraphs\": {}, \"offloaded\": {}, \"plan\": {}}}\n", summary.subgraphs,
             summary.offloaded, summary.plan_time.count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
