// Each promise of thread safety in the headers. ThreadSanitizer gives these their teeth.

#include <algorithm>
#include <fstream>
#include <future>
#include <latch>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "dagcut/analysis/report.hpp"
#include "dagcut/backends/built_in.hpp"
#include "dagcut/backends/op_set.hpp"
#include "dagcut/formats/onnx.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/partition/edge_list.hpp"
#include "dagcut/selectors/repertoire.hpp"

#include "analysis/random_model.hpp"
#include "support/scratch_folder.hpp"

namespace dagcut::testing {
namespace {

constexpr unsigned thread_count = 4;

/// Calls `work` with each thread's number, in all threads at once. Each must give what it gives
/// when it runs alone, afterwards.
void check_together(const auto& work) {
  std::latch start(thread_count);
  std::vector<std::future<std::string>> running;
  running.reserve(thread_count);
  for (unsigned number = 0; number < thread_count; ++number) {
    running.push_back(std::async(std::launch::async, [&, number] {
      start.arrive_and_wait();
      return std::string(work(number));
    }));
  }
  for (const auto& thread : running) thread.wait();
  for (unsigned number = 0; number < thread_count; ++number) {
    CHECK(running[number].get() == work(number));
  }
}

TEST_CASE("threads may partition, explain and inline one graph", "[threads]") {
  const Graph graph = partition(RandomModels(1).graph(200, true), only_operators({"A"})).graph;
  check_together([&](unsigned number) {
    const Backend backend = only_operators({"B", "If", std::string(1, "CDEF"[number])});
    const Partition result = partition(graph, backend, {.explain = true});
    return to_json(explain(result)) + print_graph(inline_fused(result.graph));
  });
}

TEST_CASE("threads may write one graph, and read it back", "[threads]") {
  const Graph graph = parse_graph("a = Relu(x); b = Neg(a); c = Add(a, b); outputs: c");
  const ScratchFolder folder;
  check_together([&](unsigned number) {
    const auto path = folder / fmt::format("{}.dagcut{}", number, number % 2 == 0 ? "" : ".json");
    write_graph(graph, path);
    return write_onnx(read_onnx(write_onnx(read_graph(path))));
  });
}

TEST_CASE("threads may be the first to read a weight together", "[threads]") {
  const ScratchFolder folder;
  std::ofstream(folder / "weights") << "1234";
  const Tensor tensor(Type::tensor(ElementType::uint8, {4}),
                      ExternalData{.folder = folder.path(), .location = "weights"});
  check_together([&](unsigned /*number*/) { return tensor.bytes(); });
}

TEST_CASE("threads may use the registry", "[threads]") {
  check_together([](unsigned number) {
    const std::string name = fmt::format("thread{}", number);
    register_backend(name, [] { return make_backend("fusion"); });
    const std::string made = make_backend(name).name;
    const bool was_listed = std::ranges::contains(backend_names(), name);
    return fmt::format("{} {} {}", made, was_listed, unregister_backend(name));
  });
}

TEST_CASE("one factory of selectors may serve several graphs on several threads", "[threads]") {
  const SelectorFactory selectors =
      selectors_for({.patterns = {Pattern::chain("pair", {"first = A|B|C", "second = D|E|F"})}});
  const std::vector graphs{RandomModels(1).graph(200), RandomModels(2).graph(200)};
  check_together([&](unsigned number) {
    Backend backend{.name = "pairs"};
    backend.add("all", selectors);
    return print_graph(partition(graphs[number % 2], backend).graph);
  });
}

TEST_CASE("threads may question one plan of an edge list", "[threads]") {
  const std::vector<DataEdge> edges{{0, 1}, {1, 2}, {0, 2}, {2, 3}};
  const EdgeListPlan plan(edges, std::vector<std::uint8_t>{1, 0, 1, 1});
  check_together([&](unsigned /*number*/) {
    return fmt::format("{} {} {}", plan.why_apart(0, 2).value().path, plan.members(1),
                       plan.inputs(1).size());
  });
}

}  // namespace
}  // namespace dagcut::testing
