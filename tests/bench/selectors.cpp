// Plans one workload with a stateful selector, and prints its figures as JSON.
//
//     selectors GRAPH.edges chain|BACKEND.toml

#include <fmt/format.h>

#include "dagcut/backends/file.hpp"
#include "dagcut/partition/pass.hpp"

#include "workload.hpp"

using namespace dagcut;

namespace {

/// A Relu or Add, and up to three more that are each the only reader of the one before.
class ChainSelector final : public Selector {
 public:
  bool select(NodeView seed) override {
    seed_ = last_ = seed.id();
    return is_offloadable(seed);
  }

  bool select_output(NodeView member, NodeView consumer) override {
    if (member.id() != last_ || length_ == 4 || member.consumers().size() != 1 ||
        !is_offloadable(consumer)) {
      return false;
    }
    last_ = consumer.id();
    ++length_;
    return true;
  }

  void reset() override {
    last_ = seed_;
    length_ = 1;
  }

 private:
  static bool is_offloadable(NodeView node) { return node.is("Relu") || node.is("Add"); }

  NodeId seed_{};
  NodeId last_{};
  int length_ = 1;
};

Backend chain_backend() {
  Backend backend{.name = "chain"};
  backend.add("chain", [] { return std::make_unique<ChainSelector>(); });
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
