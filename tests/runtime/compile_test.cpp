#include "dagcut/runtime/compile.hpp"

#include <atomic>
#include <fstream>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/runtime/export_backend.hpp"
#include "dagcut/runtime/plugin.hpp"
#include "dagcut/runtime/shipped.hpp"
#include "dagcut/selectors/repertoire.hpp"

#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

namespace fs = std::filesystem;

const Type four_floats = Type::tensor(ElementType::float32, {4});

Tensor four_times(float number) { return Tensor::of<float>(four_floats, std::vector(4, number)); }

/// Keeps its graph. Running it copies the first input to the first output.
struct Echo final : Kernel {
  void run(std::span<const void* const> inputs, std::span<void* const> outputs) const override {
    if (inputs[0] == nullptr) throw Error("no input", "pass one");
    std::memcpy(outputs[0], inputs[0], 4 * sizeof(float));
  }
  [[nodiscard]] std::optional<std::string> save() const override { return saved; }

  Graph graph;
  std::optional<std::string> saved;
};

struct Fake final : Compiler {
  [[nodiscard]] std::string version() const override { return "1"; }

  [[nodiscard]] std::unique_ptr<Kernel> compile(const Graph& graph,
                                                const Attributes& options) const override {
    ++attempts;
    if (watch) watch(graph, options);
    auto kernel = std::make_unique<Echo>();
    kernel->graph = graph;
    kernel->saved = saved;
    return kernel;
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(std::string_view bytes) const override {
    if (bytes != saved) throw Error("these are not its bytes");
    return std::make_unique<Echo>();
  }

  std::function<void(const Graph&, const Attributes&)> watch;
  std::optional<std::string> saved;
  mutable std::atomic<int> attempts;
};

/// A toy backend with a Fake compiler.
struct Rig : Toy {
  explicit Rig(SelectorFactory selectors = all_but("Host"))
      : Toy(std::move(selectors), Grouping::fewest) {
    backend.compiler = fake;
  }

  /// A subgraph that holds all operators of one of the lists does not compile.
  void fail_on(const std::vector<Lines>& faults) const {
    fake->watch = [faults](const Graph& graph, const Attributes&) {
      std::set<std::string> held;
      for (const NodeId node : graph.nodes()) held.insert(graph.op(node).name);
      for (const Lines& fault : faults) {
        if (std::ranges::includes(held, fault)) throw Error("no " + fault.front());
      }
    };
  }

  [[nodiscard]] CompiledPartition compile(const Graph& graph,
                                          Duplicates duplicates = Duplicates::allowed) const {
    return partition_and_compile(graph, {backend, {}, cache}, {.explain = true}, duplicates);
  }

  std::shared_ptr<Fake> fake = std::make_shared<Fake>();
  std::shared_ptr<CompileCache> cache = std::make_shared<CompileCache>(CompileCache::Settings{});
};

std::vector<Lines> blamed(const CompiledPartition& result) {
  return {std::from_range, std::views::transform(result.failures, &CompileFailure::nodes)};
}

/// Node `n<i>` is of operator `Op<i>`, and reads the one before.
Graph chain(int length) {
  std::string text = "n0 = Op0(x)";
  for (int i = 1; i < length; ++i) text += std::format("; n{0} = Op{0}(n{1})", i, i - 1);
  return parse_graph(std::format("{}; outputs: n{}", text, length - 1));
}

Backend exported(const Backend& backend) {
  static std::optional<Backend> next;
  next = backend;
  return open_plugin(c::plugin_for<[] { return *std::exchange(next, std::nullopt); }>());
}

}  // namespace

TEST_CASE("the key ignores names and order, and nothing that a compiler sees", "[cache]") {
  const Rig rig;
  std::vector<std::shared_ptr<const Kernel>> held;
  const auto is_new = [&](std::string_view text, const Attributes& options = {}, float weight = 1,
                          const std::map<std::string, Type>& types = {}) {
    const Graph graph = parse_graph(text, types, {{"w", four_times(weight)}});
    const auto kernel = rig.cache->kernel(rig.backend, graph, options);
    const bool seen = std::ranges::contains(held, kernel);
    held.push_back(kernel);
    return !seen;
  };
  constexpr auto base = "a = Sub<p=1, q=2>(x, w); b = Neg(a); outputs: b";

  CHECK(is_new(base));
  CHECK_FALSE(is_new("c = Sub<q=2, p=1>(y, w); d = Neg(c); outputs: d"));
  CHECK(is_new("a = Sub<p=1, q=2>(w, x); b = Neg(a); outputs: b"));
  CHECK(is_new("a = Sub<p=2, q=1>(x, w); b = Neg(a); outputs: b"));
  CHECK(is_new("a = Sub<p=1.0, q=2>(x, w); b = Neg(a); outputs: b"));
  CHECK(is_new("a = Sub<p=1, q=2>(x, w); b = Abs(a); outputs: b"));
  CHECK(is_new("a = Sub<p=1, q=2>(x, w); b = Neg(x); outputs: b"));
  CHECK(is_new("a = Sub<p=1, q=2>(x, w); b = Neg(a); outputs: b, a"));
  CHECK(is_new("a = Sub<p=1, q=2>(x, w); b = Neg(a); outputs: a, b"));
  CHECK(is_new(base, {}, 2));
  CHECK(is_new(base, {}, 1, {{"a", Type::tensor(ElementType::float32, {1, 4})}}));
  CHECK(is_new(base, {{"fast", true}, {"mode", std::string("a")}}));
  CHECK_FALSE(is_new(base, {{"mode", std::string("a")}, {"fast", true}}));
  CHECK(rig.cache->counts().shared == 2);
}

TEST_CASE("threads that want one kernel compile it once", "[cache]") {
  const Rig rig;
  constexpr int count = 8;
  std::latch asking(count);
  rig.fake->watch = [&](const auto&...) { asking.wait(); };
  const Graph graph = chain(2);

  std::array<std::shared_ptr<const Kernel>, count> kernels;
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (auto& kernel : kernels) {
      threads.emplace_back([&] {
        asking.count_down();
        kernel = rig.cache->kernel(rig.backend, graph, {});
      });
    }
  }

  CHECK(rig.fake->attempts == 1);
  CHECK(std::ranges::count(kernels, kernels[0]) == count);
}

TEST_CASE("a kernel keeps its compiler, and the cache keeps neither", "[cache]") {
  std::optional<Rig> rig(std::in_place);
  const auto cache = rig->cache;
  const std::weak_ptr compiler = rig->fake;
  auto kernel = cache->kernel(exported(rig->backend), chain(1), {});

  rig.reset();
  CHECK_FALSE(compiler.expired());
  kernel.reset();
  CHECK(compiler.expired());
}

TEST_CASE("a full folder loses the entries used longest ago, and no other file", "[cache]") {
  const ScratchFolder folder;
  fs::permissions(folder.path(), fs::perms::owner_all);
  std::ofstream(folder / "notes.kernel") << std::string(10'000, 'x');
  const Rig rig;
  rig.fake->saved = std::string(1000, 'k');
  const auto is_on_disk = [&](int length) {
    for (const auto& file : fs::directory_iterator(folder.path())) {
      fs::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
    }
    CompileCache cache({folder.path(), 2500});
    std::ignore = cache.kernel(rig.backend, chain(length), {});
    return cache.counts().loaded == 1;
  };

  CHECK_FALSE(is_on_disk(1));
  CHECK_FALSE(is_on_disk(2));
  CHECK(is_on_disk(1));
  CHECK_FALSE(is_on_disk(3));
  CHECK(is_on_disk(1));
  CHECK_FALSE(is_on_disk(2));
  CHECK(fs::exists(folder / "notes.kernel"));

  SECTION("an entry that the backend refuses is compiled again") {
    rig.fake->saved = "other bytes";
    CHECK_FALSE(is_on_disk(1));
    CHECK(is_on_disk(1));
  }
  SECTION("a kernel larger than the cap pushes nothing out") {
    rig.fake->saved->resize(3000);
    CHECK_FALSE(is_on_disk(4));
    rig.fake->saved->resize(1000);
    CHECK(is_on_disk(1));
  }
}

TEST_CASE("no folder is made for a backend that saves nothing", "[cache]") {
  const ScratchFolder scratch;
  CompileCache cache({scratch / "cache"});

  std::ignore = cache.kernel(exported(Rig().backend), chain(1), {});

  CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("a plugin's compiler gets operators whole, and shares the weights", "[plugin]") {
  const ScratchFolder folder;
  std::ofstream(folder / "weights") << four_times(3).bytes();
  const Operator op{.name = "Elu", .version = 22, .defaults = {{"alpha", 1.0}}};
  std::optional<Graph> graph;
  std::vector<const void*> addresses;
  {
    GraphBuilder builder;
    std::vector<ValueId> weights;
    for (const Tensor& tensor : {four_times(3), Tensor(four_floats, {folder.path(), "weights"})}) {
      weights.push_back(builder.add_weight({.tensor = &tensor}));
      addresses.push_back(tensor.bytes().data());
    }
    builder.add_node({.op = builder.intern(op), .operands = weights});
    graph = std::move(builder).finish();
  }
  const Rig rig;
  const Attributes options{{"mode", std::string("fast")}};
  Graph seen;
  rig.fake->watch = [&](const Graph& shown, const Attributes& given) {
    seen = shown;
    CHECK(given == options);
  };

  std::ignore = exported(rig.backend).compiler->compile(*graph, options);
  graph.reset();

  CHECK(seen.op(NodeId{0}) == op);
  REQUIRE(seen.data().tensors.size() == 2);
  for (const auto& [tensor, address] : std::views::zip(seen.data().tensors, addresses)) {
    CHECK(tensor.bytes().data() == address);
    CHECK(tensor.bytes() == four_times(3).bytes());
  }
}

TEST_CASE("a plugin's kernels run, save, load and fail as they do built in", "[plugin]") {
  const Rig rig;
  rig.fake->saved = std::string("a\0b", 3);
  rig.fail_on({{"Op1"}});
  const auto compiler = exported(rig.backend).compiler;
  const Graph weighted = parse_graph("a = Add(x, w)");
  const std::array input{1.F, 2.F, 3.F, 4.F};
  std::array<float, 4> output{};
  const std::array<void*, 1> outputs{output.data()};

  const auto kernel = compiler->load(compiler->compile(chain(1), {})->save().value());
  kernel->run(std::array<const void*, 1>{input.data()}, outputs);

  CHECK(output == input);
  CHECK(compiler->version() == "1");
  CHECK(compiler->needs_contents(weighted, value(weighted, "w")));
  CHECK_FALSE(compiler->needs_contents(weighted, value(weighted, "x")));
  CHECK_FALSE(kernel->save());
  CHECK_THROWS_WITH(kernel->run(std::array<const void*, 1>{}, outputs), "no input");
  CHECK_THROWS_WITH(compiler->compile(chain(2), {}), "no Op1");
  CHECK_THROWS_WITH(compiler->load("other"), "these are not its bytes");
}

TEST_CASE("a shipped plugin is found by its name", "[plugin]") {
  CHECK(make_backend("c_codegen").compiler != nullptr);
  CHECK_THROWS_WITH(load_shipped_plugin("none"), ContainsSubstring("libdagcut-none.so: it cannot"));
  CHECK_THROWS_WITH(load_shipped_plugin("../x"), ContainsSubstring("cannot be a backend's name"));
}

TEST_CASE("a node that does not compile stays on the host, with the reason", "[recovery]") {
  const Rig rig;
  rig.fail_on({{"Op1"}, {"Op4"}});

  const CompiledPartition result = rig.compile(chain(6));

  CHECK(subgraphs(result.partition.graph) ==
        Lines{"{n0}: (x) -> (n0)", "{n2, n3}: (n1) -> (n3)", "{n5}: (n4) -> (n5)"});
  REQUIRE(blamed(result) == std::vector<Lines>{{"n1"}, {"n4"}});
  CHECK(result.failures[1].operators == Lines{"Op4"});
  CHECK(result.failures[1].cause == "no Op4");
  CHECK(reason_for(result.partition, "n1").detail == "it does not compile: no Op1");
  CHECK(reason_for(result.partition, "n4").detail == "it does not compile: no Op4");
  CHECK(result.executables.size() == 3);
  CHECK(rig.cache->counts().compiled == 3);
}

TEST_CASE("exactly the nodes at fault are found, alone or in pairs", "[recovery]") {
  constexpr int length = 64;
  const Graph graph = chain(length);
  std::mt19937 random(7);
  for (int round = 0; round < 40; ++round) {
    std::vector<int> picks;
    std::ranges::sample(std::vector(std::from_range, std::views::iota(0, length)),
                        std::back_inserter(picks), 1 + round % 3, random);
    const bool together = round % 2 == 1;
    std::vector<Lines> faults;
    std::vector<Lines> expected;
    for (const int pick : picks) {
      if (!together || faults.empty()) faults.emplace_back(), expected.emplace_back();
      faults.back().push_back(std::format("Op{}", pick));
      expected.back().push_back(std::format("n{}", pick));
    }
    std::ranges::sort(faults.back());
    const Rig rig;
    rig.fail_on(faults);

    const CompiledPartition result = rig.compile(graph);

    CHECK(blamed(result) == expected);
    CHECK(result.partition.summary.offloaded == length - picks.size());
    CHECK(rig.fake->attempts <= 15 * std::ssize(picks) + 2);
  }
}

TEST_CASE("a subgraph that is only too large loses single nodes", "[recovery]") {
  const Rig rig;
  rig.fake->watch = [](const Graph& graph, const Attributes&) {
    if (graph.node_count() > 10) throw Error("too large");
  };

  CHECK(blamed(rig.compile(chain(16))) == std::vector<Lines>{{"n10"}});
}

TEST_CASE("a unit is compiled whole, and leaves whole", "[recovery]") {
  const Rig rig(selectors_for(
      {.operators = {.names = {"Neg"}}, .patterns = {Pattern::chain("pair", {"Conv", "Relu"})}}));
  rig.fake->watch = [](const Graph& graph, const Attributes&) {
    int halves = 0;
    for (const NodeId node : graph.nodes()) {
      halves += graph.op(node).name == "Neg" ? 0 : 1;
      if (graph.attributes(node).has("bad")) throw Error("bad");
    }
    CHECK(halves % 2 == 0);
  };

  const CompiledPartition result = rig.compile(parse_graph(
      "a = Conv(x); b = Relu(a); c = Neg(b); d = Conv(c); e = Relu<bad=1>(d); outputs: e"));

  CHECK(blamed(result) == std::vector<Lines>{{"d", "e"}});
  CHECK(subgraphs(result.partition.graph) == Lines{"{a, b, c}: (x) -> (c)"});
}

TEST_CASE("a node is judged with the constants that it is computed from", "[recovery]") {
  const Graph graph = parse_graph("t = Transpose(w); a = Relu(x); m = MatMul(a, t); outputs: m", {},
                                  {{"w", four_times(1)}});
  const Rig rig;

  rig.fail_on({{"MatMul"}});
  CHECK(blamed(rig.compile(graph)) == std::vector<Lines>{{"m"}});
  rig.fail_on({{"Transpose"}});
  const CompiledPartition result = rig.compile(graph);
  CHECK(blamed(result) == std::vector<Lines>{{"t"}});
  CHECK(result.open == 1);
}

TEST_CASE("what is compiled is what the property's hooks made", "[recovery]") {
  const Rig rig;
  rig.property.on_prepare = [](const Subgraph&, std::vector<Feed>& feeds) {
    feeds = {Feed::replacing(1, "packed", four_times(7)), Feed::input(0)};
  };
  rig.property.on_create = [](const Subgraph&) {
    return Replacement{.name = "mine", .outputs = {{1, 0}}};
  };
  rig.fake->watch = [](const Graph& graph, const Attributes&) {
    CHECK(graph.data().tensors == std::vector{four_times(7)});
  };
  const Graph graph =
      parse_graph("a = Add(x, w); b = Neg(a); outputs: a, b", {}, {{"w", four_times(1)}});

  const CompiledPartition result = rig.compile(graph);

  REQUIRE(result.executables.size() == 1);
  const auto& [fused, executable] = *result.executables.begin();
  CHECK(result.partition.graph.name(fused) == "mine");
  CHECK(std::ranges::equal(executable.arguments(), std::array{1UZ}));
  CHECK(rig.fake->attempts == 1);

  rig.property.on_create = [](const Subgraph&) { return Replacement{.outputs = {{5, 0}}}; };
  CHECK_THROWS_WITH(rig.compile(graph), ContainsSubstring("names output 5"));
}

TEST_CASE("only the fused nodes of this run get executables", "[recovery]") {
  const Rig rig;
  const Graph graph = parse_graph("a = Neg(x); h = Host(a); b = Abs(h); outputs: b");
  const Graph earlier = partition(graph, rig.backend, {.limits = {.pinned = {"b"}}}).graph;

  const CompiledPartition result = rig.compile(earlier);

  CHECK(result.partition.graph.data().fused.size() == 2);
  CHECK(std::ranges::equal(std::views::keys(result.executables), std::array{NodeId{2}}));

  rig.property.on_create = [](const Subgraph&) { return Replacement{.op = Operator{"Own"}}; };
  CHECK(rig.compile(graph).executables.empty());
  CHECK_THROWS_WITH(partition_and_compile(graph, {accepting("Neg"), {}, rig.cache}),
                    ContainsSubstring("backend 'ops' only partitions"));
}

TEST_CASE("a caller may forbid copies of nodes", "[recovery]") {
  const Rig rig;
  rig.property.on_unshare = [](const GraphView&) { return std::vector{Use{NodeId{1}, 0}}; };
  const Graph graph = parse_graph("a = Neg(x); b = Abs(a); h = Host(a); outputs: b, h");

  CHECK(rig.compile(graph).partition.summary.nodes == 4);
  CHECK(rig.compile(graph, Duplicates::forbidden).partition.summary.nodes == 3);
}
