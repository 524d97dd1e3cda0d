#include "dagcut/runtime/executable.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <ranges>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/support/files.hpp"

#include "support/notation.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

using Floats = std::vector<float>;
using Sizes = std::vector<std::int64_t>;

/// Whatever the graph, its first output is the negation of its first input.
struct Negation final : Kernel {
  explicit Negation(std::size_t count) : count(count) {}

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) const override {
    std::ranges::transform(std::span(static_cast<const float*>(inputs[0]), count),
                           static_cast<float*>(outputs[0]), std::negate());
  }
  [[nodiscard]] std::optional<std::string> save() const override { return std::to_string(count); }

  std::size_t count;
};

/// Keeps the graphs that it is given. It wants integers when it compiles, and floats when it runs.
struct Recorder final : Compiler {
  [[nodiscard]] std::string version() const override { return "1"; }

  [[nodiscard]] bool needs_contents(const Graph& graph, ValueId port) const override {
    return graph.type(port).element == ElementType::int64;
  }

  [[nodiscard]] std::unique_ptr<Kernel> compile(const Graph& graph,
                                                const Attributes& /*options*/) const override {
    const std::scoped_lock lock(mutex);
    graphs.push_back(graph);
    return std::make_unique<Negation>(size_of(graph.type(graph.outputs()[0])).bytes / 4);
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(std::string_view saved) const override {
    return std::make_unique<Negation>(std::stoul(std::string(saved)));
  }

  mutable std::mutex mutex;
  mutable std::vector<Graph> graphs;
};

struct Result {
  std::string type;
  Floats numbers;

  friend bool operator==(const Result&, const Result&) = default;
};

std::vector<Result> results_of(const Executable& executable, const std::vector<Buffer>& inputs) {
  std::vector<Result> results;
  executable.run(inputs, [&](std::size_t /*output*/, const Type& type) -> void* {
    return results.emplace_back(to_string(type), Floats(size_of(type).bytes / 4)).numbers.data();
  });
  return results;
}

struct Bench {
  std::shared_ptr<Recorder> recorder = std::make_shared<Recorder>();
  Toolchain toolchain{.backend = {.name = "recorder", .compiler = recorder},
                      .cache = std::make_shared<CompileCache>(CompileCache::Settings{})};
};

const Floats counting{1, 2, 3, 4, 5, 6, 7, 8};
const Type four = Type::tensor(ElementType::float32, {4});
const Type rows{.kind = TypeKind::tensor,
                .element = ElementType::float32,
                .shape = Shape{{.symbol = "N"}, {2}}};

Buffer floats(const Sizes& shape) { return {ElementType::float32, shape, counting.data()}; }

/// The same graph, as ONNX would have it.
Graph as_onnx(const Graph& graph) {
  auto data = std::make_shared<GraphData>(graph.data());
  data->format = "onnx";
  return Graph(data);
}

}  // namespace

TEST_CASE("outputs that no kernel writes are copied", "[executable]") {
  const Bench bench;
  const Graph graph = parse_graph("y = Neg(x); dead = Abs(y); outputs: y, w, x, y", {},
                                  {{"w", Tensor::of<float>(four, Floats{9, 9, 9, 9})}});
  const Executable executable(graph, bench.toolchain);
  const Result negated{"float32[4]", {-1, -2, -3, -4}};
  const std::vector<Result> expected{
      negated, {"float32[4]", {9, 9, 9, 9}}, {"float32[4]", {1, 2, 3, 4}}, negated};
  CHECK(results_of(executable, {floats({4})}) == expected);
  CHECK(bench.recorder->graphs.at(0).node_count() == 1);
  CHECK(bench.recorder->graphs.at(0).outputs().size() == 1);

  const InputFile stored(std::filesystem::path(DAGCUT_STORED_FILES) / "v1.executable");
  for (const std::string& saved : {executable.save(), std::string(stored.contents())}) {
    CHECK(results_of(Executable::load(saved, bench.toolchain.backend), {floats({4})}) == expected);
  }
  CHECK(bench.recorder->graphs.size() == 1);
}

TEST_CASE("the compiler sees no names, and blocks that differ in weights share", "[executable]") {
  const Bench bench;
  const Executable first(parse_graph("a = Mul(w1, x); outputs: a", {},
                                     {{"w1", Tensor::of<float>(four, Floats(4, 1))}}),
                         bench.toolchain);
  const Executable second(parse_graph("b = Mul(w2, z); outputs: b", {},
                                      {{"w2", Tensor::of<float>(four, Floats(4, 2))}}),
                          bench.toolchain);
  CHECK(results_of(first, {floats({4})}).at(0).numbers == Floats(4, -1));
  CHECK(results_of(second, {floats({4})}).at(0).numbers == Floats(4, -2));
  REQUIRE(bench.recorder->graphs.size() == 1);
  CHECK(bench.recorder->graphs[0].data().node_names.items.empty());
  CHECK(bench.recorder->graphs[0].data().value_names.items.empty());
}

TEST_CASE("a buffer that does not fit is an error", "[executable]") {
  const Bench bench;
  const Executable executable(parse_graph("y = Neg(x); outputs: y"), bench.toolchain);
  const Sizes shape{4};
  CHECK_THROWS_WITH(results_of(executable, {}), ContainsSubstring("takes 1 input, not 0"));
  CHECK_THROWS_WITH(results_of(executable, {floats({2, 2})}),
                    ContainsSubstring("must be float32[4], not float32[2,2]"));
  CHECK_THROWS_WITH(results_of(executable, {{ElementType::int32, shape, counting.data()}}),
                    ContainsSubstring("not int32[4]"));
  CHECK_THROWS_WITH(results_of(executable, {{ElementType::float32, shape, nullptr}}),
                    ContainsSubstring("has no data"));
}

TEST_CASE("arithmetic on shapes is folded for each set of shapes", "[executable]") {
  const Bench bench;
  const Graph graph = parse_graph("s = Shape(x); n = Neg(x); y = Reshape(n, s); outputs: y",
                                  {{"x", rows}, {"y", rows}});
  const Executable executable(as_onnx(graph), bench.toolchain);
  CHECK_FALSE(executable.compile());
  CHECK(results_of(executable, {floats({3, 2})}).at(0).type == "float32[3,2]");
  CHECK(results_of(executable, {floats({0, 2})}).at(0).type == "float32[0,2]");
  REQUIRE(bench.recorder->graphs.size() == 1);
  const Graph& seen = bench.recorder->graphs[0];
  REQUIRE(seen.node_count() == 2);
  CHECK(*seen.tensor(seen.inputs(NodeId{1})[1]) ==
        Tensor::of<std::int64_t>(Type::tensor(ElementType::int64, {2}), Sizes{3, 2}));
  CHECK_THROWS_WITH(executable.save(), ContainsSubstring("shapes of its inputs are fixed"));
}

TEST_CASE("an input that the compiler needs is compiled in, value by value", "[executable]") {
  const Bench bench;
  const Sizes two{2};
  const Graph graph = parse_graph("y = Reshape(x, s); outputs: y",
                                  {{"s", Type::tensor(ElementType::int64, two)}, {"y", rows}});
  const Executable executable(as_onnx(graph), bench.toolchain);
  const auto reshaped = [&](const Sizes& shape) {
    return results_of(executable, {floats({4}), {ElementType::int64, two, shape.data()}})
        .at(0)
        .type;
  };
  CHECK(reshaped({2, 2}) == "float32[2,2]");
  CHECK(reshaped({-1, 1}) == "float32[4,1]");
  CHECK(reshaped({2, 2}) == "float32[2,2]");
  CHECK(bench.recorder->graphs.size() == 2);
  CHECK_THROWS_AS(reshaped({-1, 3}), CompileError);
}

TEST_CASE("threads compile each shape once, and old shapes are forgotten",
          "[executable][threads]") {
  const Bench bench;
  const Executable executable(as_onnx(parse_graph("y = Neg(x); outputs: y", {{"x", rows}})),
                              bench.toolchain);
  const Floats zeros(2 * (Executable::kept_kernels + 1));
  std::atomic<int> wrong = 0;
  const auto run_with = [&](std::int64_t count) {
    const Sizes shape{count, 2};
    const auto results = results_of(executable, {{ElementType::float32, shape, zeros.data()}});
    if (std::ssize(results.at(0).numbers) != 2 * count) ++wrong;
  };
  constexpr auto kept = static_cast<std::int64_t>(Executable::kept_kernels);
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread =
          std::jthread([&] { std::ranges::for_each(std::views::iota(1L, kept + 1), run_with); });
    }
  }
  CHECK(bench.recorder->graphs.size() == Executable::kept_kernels);
  for (const std::int64_t count : {kept + 1, kept, 1L}) run_with(count);
  CHECK(bench.recorder->graphs.size() == Executable::kept_kernels + 2);
  CHECK(wrong == 0);
}
