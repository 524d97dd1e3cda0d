#include <fstream>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/archive/binary.hpp"
#include "dagcut/archive/graph.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/formats/metadata.hpp"
#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/files.hpp"

#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

namespace dagcut {
namespace {

using namespace testing;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

/// It has bodies, captures, fused nodes at two levels, weights, devices and order edges.
Graph sample() {
  const Tensor weight(Type::tensor(ElementType::uint8, {4}), "\x01\x02\x03\xff", "\x80payload");
  const Graph graph = parse_graph(
      "k = Constant(); a = Relu<alpha=0.5, pads=[1,2], mode=same>(x); b = Add(a, w); "
      "s = Print(b); t = Print(k); c, \"\" = Split(b, \"\", k); "
      "r = If(p){u = Relu(c); v = Sigmoid(u)}{e = Tanh(w)}; after: s r; outputs: r, a, a",
      {}, {{"w", weight}});
  return partition(graph, accepting("Relu Add")).graph;
}

std::string contents(const fs::path& path) { return std::string(InputFile(path).contents()); }

void check_same(const Graph& loaded, const Graph& original) {
  CHECK(print_graph(loaded) == print_graph(original));
  CHECK(fingerprint(loaded) == fingerprint(original));
  CHECK(loaded.data().flags == original.data().flags);
  CHECK(loaded.data().traits == original.data().traits);
  CHECK(loaded.data().producers == original.data().producers);
  CHECK(loaded.data().order_edges == original.data().order_edges);
  CHECK(loaded.data().depth == original.data().depth);
  CHECK(*loaded.tensor(value(loaded, "w")) == *original.tensor(value(original, "w")));
}

TEST_CASE("a graph comes back whole from dagcut's own files", "[native]") {
  const ScratchFolder folder;
  const std::string name = GENERATE("g.dagcut", "g.dagcut.json");
  write_graph(sample(), folder / name);

  const Graph loaded = read_graph(folder / name);
  write_graph(loaded, folder / ("again-" + name));

  check_same(loaded, sample());
  CHECK(contents(folder / name) == contents(folder / ("again-" + name)));
  const Graph body = loaded.fused_body(loaded.data().fused.front().node);
  CHECK(body.tensor(value(body, "w"))->identity() == loaded.tensor(value(loaded, "w"))->identity());
}

TEST_CASE("the files of version 1 stay readable", "[native]") {
  const fs::path stored = DAGCUT_STORED_FILES;
  for (const char* name : {"v1.dagcut", "v1.dagcut.json"}) {
    const Graph graph = read_graph(stored / name);
    CHECK(subgraphs(graph) == Lines{"{a, b}: (x, w) -> (a, b)", "{u}: (c) -> (u)"});
    CHECK(graph.tensor(value(graph, "w"))->bytes() == "\x01\x02\x03\xff");
    CHECK(print_graph(inline_fused(graph)).contains("alpha=0.5"));
    CHECK(graph.order_edges().size() == 2);
  }
  const std::vector<Metadata> records{
      {"npu_0", "npu", {"float32[1,3]"}, {"int8[1]"}, {"tile=8"}, "k0"}};
  CHECK(read_metadata(stored / "v1.meta") == records);
  CHECK(read_metadata(stored / "v1.meta.json") == records);
}

TEST_CASE("a weights file follows the graph to another folder, and must lie inside", "[native]") {
  const ScratchFolder from;
  const ScratchFolder to;
  const std::string name = GENERATE("g.dagcut", "g.dagcut.json");
  std::ofstream(from / "w.bin") << "..abcd";
  const Tensor weight(Type::tensor(ElementType::uint8, {4}), ExternalData{from.path(), "w.bin", 2});
  write_graph(parse_graph("a = Add(x, w); outputs: a", {}, {{"w", weight}}), to / name);
  fs::rename(from / "w.bin", from / "moved.bin");

  const Graph loaded = read_graph(to / name);
  CHECK(loaded.tensor(value(loaded, "w"))->external() != nullptr);
  CHECK(loaded.tensor(value(loaded, "w"))->bytes() == "abcd");

  fs::remove(to / "w.bin");
  fs::create_symlink(from / "moved.bin", to / "w.bin");
  CHECK_THROWS_WITH(read_graph(to / name), ContainsSubstring("outside the model's folder"));
}

TEST_CASE("a graph with any byte changed is refused, or else can be used", "[native]") {
  const std::string bytes = to_binary(sample());
  std::mt19937 random(1);
  std::size_t refused = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    for (const unsigned flip : {1U, 2U, 8U, 1 + static_cast<unsigned>(random() % 255)}) {
      std::string changed = bytes;
      changed[i] = static_cast<char>(static_cast<unsigned char>(changed[i]) ^ flip);
      Graph graph;
      try {
        graph = from_binary<Graph>(changed);
      } catch (const Error&) {
        ++refused;
        continue;
      }
      // Both rebuild it with GraphBuilder, which throws if an invariant is broken.
      REQUIRE_NOTHROW(partition(inline_fused(graph), accepting("all")));
    }
  }
  CHECK(refused > 2 * bytes.size());
}

TEST_CASE("a small file cannot stand for a vast graph", "[native]") {
  Graph graph = parse_graph("a = Relu(x); outputs: a");
  const auto doubled = [](const Graph& inner) {
    GraphBuilder builder(inner);
    builder.add_node({.op = builder.intern(Operator{"If"}),
                      .bodies = std::array{Body{"then", inner}, Body{"else", inner}}});
    return std::move(builder).finish();
  };
  for (int level = 0; level < 10; ++level) graph = doubled(graph);
  CHECK(from_binary<Graph>(to_binary(graph)).data().depth == 10);

  for (int level = 10; level < 32; ++level) graph = doubled(graph);
  CHECK_THROWS_WITH(from_binary<Graph>(to_binary(graph)), ContainsSubstring("shared bodies"));
}

}  // namespace
}  // namespace dagcut
