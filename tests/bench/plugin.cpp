// Partitions one workload with a selector of twins.hpp, linked in and from each plugin in turn,
// and prints the best times of each as JSON.
//
//     plugin GRAPH.edges per_node|stateful ROUNDS [PLUGIN.so...]

#include "dagcut/runtime/plugin.hpp"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/partition/pass.hpp"

#include "twins.hpp"
#include "workload.hpp"

using namespace dagcut;

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const Graph graph = bench::read_workload(arguments.at(1));
  const PassOptions options{.options = {{"device", arguments.at(2)}}};
  std::map<std::string, Backend> backends{{"linked", bench::twins()}};
  for (const std::filesystem::path path : std::views::drop(arguments, 4)) {
    backends.emplace(path.stem(), load_plugin(path));
  }

  const std::vector<Stage> expected = partition(graph, backends["linked"], options).stages;
  std::map<std::string, double> best;
  const auto note = [&](const std::string& key, std::chrono::duration<double> time) {
    double& least = best.try_emplace(key, time.count()).first->second;
    least = std::min(least, time.count());
  };
  for (int rounds = std::stoi(arguments.at(3)); rounds > 0; --rounds) {
    for (const auto& [name, backend] : backends) {
      const Partition result = partition(graph, backend, options);
      if (result.stages != expected) throw Error(name + " makes another plan");
      note(name + " plan", result.summary.plan_time);
      note(name + " whole", result.summary.plan_time + result.summary.rewrite_time);
    }
  }
  fmt::print("{}\n", best);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
