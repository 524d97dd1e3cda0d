// The least work that any partitioner does: index the consumers of every node, then
// visit each edge once. Speed targets are multiples of this program's time.
//
//     floor GRAPH.edges [REPEATS]
//
// Prints the node count, the fewest subgraphs possible, and the best time in seconds.
// With one repeat the time is a cold one, as in a single run of the dagcut command.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

namespace {

using Indices = std::vector<std::uint32_t>;

struct Dag {
  std::vector<std::uint8_t> offloadable;
  Indices first_producer{0};
  Indices producers;
};

Dag read(const char* path) {
  Dag dag;
  std::ifstream file(path);
  for (std::uint32_t offloadable = 0, count = 0; file >> offloadable >> count;) {
    dag.offloadable.push_back(offloadable != 0);
    for (std::int64_t producer = 0; count > 0 && file >> producer; --count) {
      if (producer >= 0) dag.producers.push_back(static_cast<std::uint32_t>(producer));
    }
    dag.first_producer.push_back(static_cast<std::uint32_t>(dag.producers.size()));
  }
  return dag;
}

// A node's level counts how often a path to it leaves the accelerator. Offloadable nodes
// of one level can share a subgraph, and nodes on one path with different levels cannot.
std::uint32_t fewest_subgraphs(const Dag& dag) {
  const auto size = static_cast<std::uint32_t>(dag.offloadable.size());
  Indices first_consumer(size + 2);
  for (const auto producer : dag.producers) ++first_consumer[producer + 2];
  std::partial_sum(first_consumer.begin(), first_consumer.end(), first_consumer.begin());
  Indices consumers(dag.producers.size());
  for (std::uint32_t node = 0; node < size; ++node) {
    for (auto edge = dag.first_producer[node]; edge < dag.first_producer[node + 1]; ++edge) {
      consumers[first_consumer[dag.producers[edge] + 1]++] = node;
    }
  }

  Indices level(size);
  std::uint32_t count = 0;
  for (std::uint32_t node = 0; node < size; ++node) {
    const std::uint32_t offloadable = dag.offloadable[node];
    count = std::max(count, (level[node] + 1) * offloadable);
    for (auto edge = first_consumer[node]; edge < first_consumer[node + 1]; ++edge) {
      const auto consumer = consumers[edge];
      const auto leaves = offloadable & (dag.offloadable[consumer] ^ 1U);
      level[consumer] = std::max(level[consumer], level[node] + leaves);
    }
  }
  return count;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  const Dag dag = argc > 1 ? read(argv[1]) : Dag{};
  if (dag.offloadable.empty()) {
    std::fputs("usage: floor GRAPH.edges [REPEATS]\n", stderr);
    return 2;
  }
  double best = std::numeric_limits<double>::infinity();
  std::uint32_t count = 0;
  for (int repeats = argc > 2 ? std::stoi(argv[2]) : 1; repeats > 0; --repeats) {
    const auto start = std::chrono::steady_clock::now();
    count = fewest_subgraphs(dag);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count());
  }
  std::printf("%zu %u %.9f\n", dag.offloadable.size(), count, best);
}
