#include "dagcut/runtime/plugin.hpp"

#include <bit>
#include <fstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "dagcut/backends/built_in.hpp"
#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/runtime/export_backend.hpp"

#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

constexpr auto c1 = "a = Relu(x); b = Sigmoid(a); c = Add(a, b); outputs: c";

/// The same backend, reached only through C.
Backend through_c(const Backend& backend) {
  static const Backend* next = nullptr;
  next = &backend;
  return open_plugin(c::plugin_for<[] { return *next; }>());
}

/// Partitions both ways, checks that they agree, and returns what the plugin made.
Partition both_ways(const Graph& graph, const Backend& backend, Attributes options = {}) {
  const PassOptions explained{.options = std::move(options), .explain = true};
  Partition crossed = partition(graph, through_c(backend), explained);
  const Partition linked = partition(graph, backend, explained);
  CHECK(print_graph(crossed.graph) == print_graph(linked.graph));
  CHECK(crossed.graph.data().node_names == linked.graph.data().node_names);
  CHECK(crossed.graph.data().tensors == linked.graph.data().tensors);
  CHECK(crossed.stages == linked.stages);
  for (const auto& [one, other] : std::views::zip(crossed.traces, linked.traces)) {
    CHECK(one.scopes[ScopeId::top].reasons == other.scopes[ScopeId::top].reasons);
  }
  return crossed;
}

Tensor floats(const std::vector<float>& numbers) {
  return Tensor::of<float>(Type::tensor(ElementType::float32, {std::ssize(numbers)}), numbers);
}

/// Keeps the graphs and options that its hooks are shown.
struct Observer final : CreateProperty {
  using CreateProperty::CreateProperty;

  void before_pass(const Graph& graph, const Attributes& options) override {
    before = graph;
    given = options;
    if (options.has("most")) limits.max_nodes = options.get<std::int64_t>("most");
  }
  void after_pass(const Graph& graph, const Attributes& /*options*/) override { after = graph; }

  Graph before;
  Graph after;
  Attributes given;
};

/// A plugin written as C tables, whose one property accepts every node until a test changes it.
struct Tables {
  Backend open() {
    static const DagcutBackend* next = nullptr;
    next = &backend;
    const DagcutPlugin plugin{DAGCUT_TABLE(DagcutPlugin),
                              [](const DagcutBackend** opened, DagcutError*) -> DagcutStatus {
                                *opened = next;
                                return DAGCUT_OK;
                              },
                              close};
    return open_plugin(&plugin);
  }
  Partition run(const Graph& graph = parse_graph(c1)) {
    return partition(graph, open(), {.explain = true});
  }

  Tables() {
    selector.table = DAGCUT_TABLE(DagcutSelector);
    selector.select = [](void*, const DagcutView*, DagcutNode, DagcutError*) { return 1; };
    property.table = DAGCUT_TABLE(DagcutProperty);
    property.name = DAGCUT_TEXT("main");
    property.selector = &selector;
    backend.table = DAGCUT_TABLE(DagcutBackend);
    backend.name = DAGCUT_TEXT("raw");
    backend.properties = &first;
    backend.property_count = 1;
  }

  DagcutSelector selector{};
  DagcutProperty property{};
  const DagcutProperty* first = &property;
  DagcutBackend backend{};
  void (*close)(const DagcutBackend*) = nullptr;
};

}  // namespace

TEST_CASE("a wrapped backend sees the whole graph, and the caller's options", "[plugin]") {
  const Type ragged{TypeKind::tensor, ElementType::int4, Shape{{2}, {{}, "batch"}, {}}};
  const Graph model = parse_graph(
      R"(k = Constant(); a, "" = Split<axis=1, pads=[1,2]>(x, "", w)@gpu; p = Print(a);
         r = If(q){t = Add(a, k)}{e = Tanh(a)}; n = Neg(r); m = Abs(n); after: p n; outputs: m, a)",
      {{"x", ragged}, {"q", Type{}}}, {{"w", floats({1, 2})}});
  Backend backend = accepting("Neg Abs");
  auto& observer = backend.add<Observer>("observer", all_but("Print"));
  const Attributes options{{"yes", true},
                           {"integer", std::int64_t{-3}},
                           {"real", 0.5},
                           {"text", std::string("a\0b", 3)},
                           {"integers", std::vector<std::int64_t>{1, 2}},
                           {"reals", std::vector<double>{}},
                           {"texts", std::vector<std::string>{"", "c"}},
                           {"tensor", floats({3})}};

  const Graph result = partition(model, through_c(backend), {.options = options}).graph;

  const Graph midway = partition(model, accepting("Neg Abs")).graph;
  for (const auto& [copy, original] :
       {std::pair(observer.before, midway), {observer.after, result}}) {
    CHECK(print_graph(copy) == print_graph(original));
    CHECK(fingerprint(copy) == fingerprint(original));
    CHECK(copy.data().traits == original.data().traits);
    CHECK(copy.data().flags == original.data().flags);
    CHECK(copy.data().order_edges == original.data().order_edges);
    CHECK(copy.tables().types == original.tables().types);
    CHECK(copy.tables().devices == original.tables().devices);
  }
  CHECK(&observer.after.data() != &result.data());
  CHECK(observer.given == options);
  const auto elements = [](const Graph& graph) { return graph.tensor(value(graph, "w"))->bytes(); };
  CHECK(static_cast<const void*>(elements(observer.before).data()) == elements(model).data());
}

TEST_CASE("the C names of traits are the bits that C++ uses", "[plugin]") {
  const std::vector<std::pair<Traits, int>> bits{{{.constant = true}, DAGCUT_TRAIT_CONSTANT},
                                                 {{.side_effect = true}, DAGCUT_TRAIT_SIDE_EFFECT},
                                                 {{.random = true}, DAGCUT_TRAIT_RANDOM},
                                                 {{.open_bodies = true}, DAGCUT_TRAIT_OPEN_BODIES},
                                                 {{.projection = true}, DAGCUT_TRAIT_PROJECTION},
                                                 {{.offloaded = true}, DAGCUT_TRAIT_OFFLOADED},
                                                 {{.has_bodies = true}, DAGCUT_TRAIT_HAS_BODIES},
                                                 {{.fused = true}, DAGCUT_TRAIT_FUSED}};
  for (const auto& [traits, bit] : bits) CHECK(std::bit_cast<std::uint8_t>(traits) == bit);
}

TEST_CASE("the built-in backends do the same as plugins", "[plugin]") {
  const Graph graph = parse_graph(
      "s = MatMul(q, k); p = Softmax(s); m = MatMul(p, v); c = Conv(m, w); r = Relu(c);"
      "d = Conv(r, w); e = Relu(d); f = Add(d, e); g = Neg(f); outputs: g");

  const Partition fused = both_ways(graph, fusion_backend());
  CHECK(names(fused.graph, fused.graph.nodes()) == "attention_0, fusion_1, fusion_2, e, f, g");
  CHECK(reason_for(fused, "e").detail == "'d' is also needed elsewhere");

  CHECK_THAT(print_graph(both_ways(graph, in_place_backend()).graph),
             ContainsSubstring("g = Neg<__in_place=0>(f)"));
}

TEST_CASE("every kind of decision crosses the interface", "[plugin]") {
  const Graph graph = parse_graph("a = Add(x, w); b = Mul(a, x); h = Sigmoid(b); outputs: a, h");
  Toy toy(all_but("Sigmoid"));
  const auto made = [&] { return print_graph(both_ways(graph, toy.backend).graph); };

  SECTION("an ordinary node, with new weights and other ports") {
    toy.property.on_create = [](const Subgraph& subgraph) {
      CHECK(print_graph(subgraph.extract()) == "a = Add(x, w); b = Mul(a, x); outputs: a, b");
      return Replacement{.op = Operator{"Axpy", "vendor", 2},
                         .attributes = {{"alpha", 0.5}},
                         .inputs = {{Feed::replacing(1, "packed", floats({1})), Feed::nothing(),
                                     Feed::input(0), Feed::new_weight("table", floats({2, 3}))}},
                         .outputs = {{1, std::nullopt, 0}}};
    };
    CHECK(
        made() ==
        R"(b, "", a = vendor.Axpy<alpha=0.5>(packed, "", x, table); h = Sigmoid(b); outputs: a, h)");
  }
  SECTION("prepared inputs, one for each use") {
    toy.property.ports = Ports::per_use;
    toy.property.on_prepare = [](const Subgraph&, auto& feeds) { std::swap(feeds[0], feeds[1]); };
    CHECK_THAT(made(), ContainsSubstring("](w, x, x)"));
  }
  SECTION("declining") {
    toy.property.on_create = [](const Subgraph&) { return Decline{"too slow"}; };
    CHECK(reason_for(both_ways(graph, toy.backend), "a").detail == "too slow");
  }
  SECTION("evicting") {
    toy.property.on_create = [](const Subgraph& subgraph) -> Decision {
      if (subgraph.nodes().size() == 1) return Replacement{};
      return Evict{{subgraph.nodes().back().id()}, "no kernel"};
    };
    CHECK(subgraphs(both_ways(graph, toy.backend).graph) == Lines{"{a}: (x, w) -> (a)"});
  }
  SECTION("unsharing") {
    toy.property.on_unshare = [](const GraphView&) { return std::vector{Use{NodeId{1}, 0}}; };
    CHECK_THAT(made(), ContainsSubstring("b = Mul(a_copy1, x)"));
  }
}

TEST_CASE("settings and type rules cross the interface", "[plugin]") {
  Backend backend{.name = "toy", .description = "A toy", .operators = {"Relu", "vendor.Pad"}};
  backend.attributes.set("device", "npu");
  auto& observer = backend.add<Observer>("main", all_but("Sigmoid"), Grouping::fewest);
  observer.limits = {.min_nodes = 1,
                     .max_weight_bytes = 64,
                     .max_subgraphs = 0,
                     .boundary_type = &Type::is_tensor,
                     .equal_devices = true,
                     .pinned = {"c"}};
  backend.type_rules.push_back({"vendor", "Pad", [](auto inputs, const Attributes& attributes) {
                                  const auto size = attributes.get<std::int64_t>("size");
                                  return std::vector{Type::tensor(inputs[0].element, {size})};
                                }});

  const Backend plugin = through_c(backend);

  CHECK(plugin.description == "A toy");
  CHECK(plugin.attributes == backend.attributes);
  CHECK(plugin.operators == backend.operators);
  const auto& crossed = dynamic_cast<CreateProperty&>(plugin.property("main"));
  const Limits& limits = crossed.limits;
  CHECK(crossed.grouping == Grouping::fewest);
  CHECK(std::tie(limits.min_nodes, limits.max_nodes, limits.max_weight_bytes,
                 limits.max_subgraphs) == std::tuple(1U, std::nullopt, 64U, 0U));
  CHECK((limits.equal_devices && limits.pinned == Lines{"c"}));
  const Type bytes = Type::tensor(ElementType::int8, {2});
  CHECK((limits.boundary_type(bytes) && !limits.boundary_type({TypeKind::sequence})));
  const TypeRule& rule = plugin.type_rules.at(0);
  CHECK(rule.domain + '.' + rule.op == "vendor.Pad");
  CHECK(to_string(rule.infer({&bytes, 1}, {{"size", std::int64_t{7}}}).at(0)) == "int8[7]");
  CHECK_THROWS_WITH(rule.infer({&bytes, 1}, {}), ContainsSubstring("size"));

  observer.limits = {};
  plugin.property("main").attributes.set("tile", true);
  const Graph chain = parse_graph("a = Relu(x); b = Relu(a); outputs: b");
  CHECK(partition(chain, plugin, {.options = {{"most", std::int64_t{1}}}}).summary.subgraphs == 2);
  CHECK(observer.attributes.has("tile"));
}

TEST_CASE("an exception crosses as text", "[plugin]") {
  Toy toy(all_but("Sigmoid"));
  const auto run = [&] { return partition(parse_graph(c1), through_c(toy.backend)); };

  toy.property.on_create = [](const Subgraph&) -> Decision { throw Error("busy\x1b", "wait"); };
  try {
    std::ignore = run();
    FAIL("it did not throw");
  } catch (const BackendError& error) {
    CHECK(error.what() == "backend 'toy', property 'main': " + printable("busy\x1b"));
    CHECK(error.help() == "wait");
  }
  toy.property.on_create = [](const Subgraph&) -> Decision { throw 7; };
  CHECK_THROWS_WITH(run(), ContainsSubstring("not a std::exception"));
  toy.property.on_create = [](const Subgraph&) -> Decision { throw std::bad_alloc(); };
  CHECK_THROWS_AS(run(), std::bad_alloc);
}

TEST_CASE("P2: nothing past a plugin's table is read", "[plugin]") {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  auto* memory = static_cast<char*>(
      ::mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(::mprotect(memory + page, page, PROT_NONE) == 0);
  const auto head_only = [&](std::uint32_t version, std::uint32_t size) {
    void* place = memory + page - sizeof(DagcutTable);
    return reinterpret_cast<const DagcutPlugin*>(new (place) DagcutTable{version, size});
  };

  CHECK_THROWS_WITH(open_plugin(head_only(2, 4096)),
                    ContainsSubstring("version 2, and this dagcut has version 1"));
  CHECK_THROWS_WITH(open_plugin(head_only(1, 8)), ContainsSubstring("needs 24 bytes, not 8"));
  ::munmap(memory, 2 * page);
}

TEST_CASE("tables may be longer or shorter than this release's", "[plugin]") {
  struct Grown {
    DagcutTable table;
    std::int64_t old;
    std::int64_t appended;
  };
  const Grown older{{1, 16}, 5, 6};
  const Grown newer{{1, 4096}, 5, 6};

  CHECK(DAGCUT_READ_TABLE(Grown, &older, old).appended == 0);
  CHECK(DAGCUT_READ_TABLE(Grown, &newer, old).appended == 6);
  CHECK_FALSE(DAGCUT_HAS(Grown, &older, appended));
  CHECK(DAGCUT_HAS(Grown, &newer, appended));
}

TEST_CASE("nonsense from a C plugin is an error", "[plugin]") {
  Tables plugin;
  std::string cause;
  SECTION("no select") {
    plugin.selector.select = nullptr;
    cause = "property 0: its selector has no `select`";
  }
  SECTION("too much state") {
    plugin.selector.state_size = SIZE_MAX;
    cause = "larger than 65,536 bytes";
  }
  SECTION("a list with no address") {
    plugin.backend.operator_count = 2;
    cause = "a size, but a null pointer";
  }
  SECTION("a failure with no message") {
    plugin.selector.select = [](void*, const DagcutView*, DagcutNode, DagcutError*) { return -9; };
    cause = "select failed, and did not say why";
  }
  SECTION("a node that does not exist") {
    plugin.selector.select = [](void*, const DagcutView* view, DagcutNode, DagcutError*) {
      return static_cast<DagcutAnswer>(view->producers(view, 99).size);
    };
    cause = "the graph has no node 99";
  }
  SECTION("a value that does not exist, in a hook") {
    plugin.property.create = [](void*, const DagcutSubgraph* subgraph, DagcutError*) {
      return static_cast<DagcutStatus>(subgraph->view->readers(subgraph->view, 99).size);
    };
    cause = "the graph has no value 99";
  }
  SECTION("a larger region") {
    plugin.selector.filter = [](void*, const DagcutView*, DagcutNode*, std::size_t* size,
                                DagcutError*) { return static_cast<DagcutStatus>(++*size); };
    cause = "filter made its region larger";
  }
  SECTION("a decision from the wrong hook") {
    plugin.property.prepare_inputs = [](void*, const DagcutSubgraph* subgraph, DagcutError*) {
      subgraph->decline(subgraph, {});
      return 0;
    };
    cause = "only create may";
  }
  SECTION("a replacement with no table") {
    plugin.property.create = [](void*, const DagcutSubgraph* subgraph, DagcutError*) {
      const DagcutReplacement blank{};
      subgraph->replace(subgraph, &blank);
      return 0;
    };
    cause = "DagcutReplacement table is for interface version 0";
  }
  CHECK_THROWS_WITH(plugin.run(), ContainsSubstring(cause));
}

TEST_CASE("a C plugin reads attributes and external weights", "[plugin]") {
  const ScratchFolder folder;
  std::ofstream(folder / "weights") << "..abcd";
  const Tensor external(Type::tensor(ElementType::uint8, {4}),
                        ExternalData{(folder / "weights").parent_path(), "weights", 2});
  Tables plugin;
  plugin.property.create = [](void*, const DagcutSubgraph* subgraph, DagcutError* error) {
    const DagcutGraph* graph = subgraph->extract(subgraph);
    CHECK(dagcut_text_is(dagcut_text_at(graph->node_names, 0), "r"));
    CHECK(dagcut_attribute(graph, 0, "axis")->as.integer == 1);
    CHECK(dagcut_attribute(graph, 0, "other") == nullptr);
    CHECK(dagcut_inputs(graph, 0).size == 2);  // Not what its body captures.
    CHECK(dagcut_tensor(graph, dagcut_input(graph, 0, 0)) == nullptr);
    const DagcutTensor* weight = dagcut_tensor(graph, dagcut_input(graph, 0, 1));
    DagcutText bytes{};
    const DagcutStatus status = weight->read(weight, &bytes, error);
    subgraph->decline(subgraph, bytes);
    return status;
  };
  const Graph graph =
      parse_graph("r = vendor.Search<axis=1>(x, w){t = Neg(y)}; outputs: r", {}, {{"w", external}});

  CHECK(reason_for(plugin.run(graph), "r").detail == "abcd");
}

TEST_CASE("a backend is closed last, and once", "[plugin]") {
  static Lines events;
  Tables plugin;
  plugin.close = [](const DagcutBackend*) { events.emplace_back("close"); };
  plugin.selector.judges_nodes_alone = dagcut_always;
  plugin.selector.finish = [](void*) { events.emplace_back("finish"); };
  plugin.selector.select = [](void*, const DagcutView* view, DagcutNode, DagcutError* error) {
    *view->slot = {nullptr, [](void*) { events.emplace_back("view"); }};
    *view->graph->slot = {nullptr, [](void*) { events.emplace_back("graph"); }};
    return dagcut_fail(error, "stop", "");
  };

  CHECK_THROWS_WITH(plugin.run(), ContainsSubstring("stop"));

  REQUIRE(std::ranges::is_permutation(events, Lines{"finish", "view", "graph", "close"}));
  CHECK(events.back() == "close");
}
