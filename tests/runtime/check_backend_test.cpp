#include "dagcut/analysis/check_backend.hpp"

#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

bool is_own(NodeView node) { return node.is("Relu") || node.is("Add"); }

/// Checks a backend for Relu and Add, which `spoil` may break.
BackendCheck check(
    const SelectorFactory& selectors,
    const std::function<void(Scripted&)>& spoil = [](Scripted&) {}) {
  const auto make = [&] {
    Toy toy(selectors);
    toy.backend.operators = {"Relu", "Add"};
    spoil(toy.property);
    return toy.backend;
  };
  return check_backend(make, {.random_graphs = 40});
}

BackendCheck check_create(const std::function<Decision(const Subgraph&)>& create) {
  return check(nodes_where(is_own), [&](Scripted& property) { property.on_create = create; });
}

template <class Kind>
BackendCheck check_selector() {
  return check([] { return std::make_unique<Kind>(); });
}

/// The one fault, as "kind, hook: nodes in its graph".
std::string verdict(const BackendCheck& result) {
  INFO(to_text(result));
  REQUIRE(result.faults.size() == 1);
  REQUIRE_FALSE(result.passed());
  const Fault& fault = result.faults.front();
  return std::string(name_of(fault.kind)) + ", " + fault.hook + ": " +
         std::to_string(fault.graph.node_count());
}

/// Takes a node and one of its consumers.
struct Pairs : Selector {
  bool select(NodeView seed) override { return is_own(seed); }
  bool select_output(NodeView /*member*/, NodeView consumer) override {
    return is_own(consumer) && !std::exchange(full, true);
  }
  void reset() override { full = false; }

  bool full = false;
};

}  // namespace

TEST_CASE("a sound backend passes, and the report says how much it took", "[check]") {
  const BackendCheck result = check_selector<Pairs>();

  CHECK(result.passed());
  CHECK(result.untaken.empty());
  CHECK(result.work.at(0).nodes > result.nodes / 2);
  CHECK(result.work.at(0).groups < result.work.at(0).nodes);
  CHECK(to_text(result) == to_text(check_selector<Pairs>()));
}

TEST_CASE("a backend that takes nothing does not pass", "[check]") {
  const BackendCheck result = check(nodes_where([](NodeView) { return false; }));

  CHECK(result.faults.empty());
  CHECK_FALSE(result.passed());
  CHECK(result.untaken == Lines{"Add", "Relu"});
}

TEST_CASE("non-determinism is found", "[check]") {
  int calls = 0;
  SECTION("in names") {
    const auto numbered = [&](const Subgraph&) {
      return Replacement{.name = std::to_string(++calls)};
    };
    CHECK(verdict(check_create(numbered)) == "non-determinism, : 1");
  }
  SECTION("in the contents of a weight") {
    const auto stamped = [&](const Subgraph&) {
      const Tensor stamp =
          Tensor::of<int>(Type::tensor(ElementType::int32, {}), std::array{++calls});
      return Replacement{.op = Operator{"Kernel"}, .inputs = {{Feed::new_weight("stamp", stamp)}}};
    };
    CHECK(verdict(check_create(stamped)) == "non-determinism, : 1");
  }
  SECTION("in a selector, which is not taken for one with state") {
    std::mt19937 random;
    const auto coin = [&](NodeView node) { return is_own(node) && random() % 2 == 0; };
    CHECK(verdict(check(nodes_where(coin))) == "non-determinism, : 1");
  }
}

TEST_CASE("a reset that does not restore is found", "[check]") {
  struct Forgetful : Pairs {
    void reset() override {}
  };
  const BackendCheck result = check_selector<Forgetful>();

  CHECK(verdict(result) == "state not restored, reset: 2");
  CHECK_THAT(result.faults[0].detail, ContainsSubstring("select_output says no to node 'b'"));
}

TEST_CASE("a selector that only claims to judge nodes alone is found", "[check]") {
  struct TwoAdders : NodeSelector {
    bool select(NodeView node) override { return node.is("Add") ? ++adders <= 2 : is_own(node); }
    int adders = 0;
  };

  CHECK(verdict(check_selector<TwoAdders>()) == "nodes not judged alone, select: 3");
}

TEST_CASE("a hook that throws is found, with the smallest graph", "[check]") {
  SECTION("on a subgraph with two outputs") {
    const BackendCheck result = check_create([](const Subgraph& subgraph) {
      if (subgraph.nodes().size() > 2 && subgraph.outputs().size() > 1)
        throw Error("one output only");
      return Replacement{};
    });
    CHECK(verdict(result) == "broken hook, create: 3");
    CHECK_THAT(to_text(result), ContainsSubstring("it fails: one output only"));
  }
  SECTION("on a shape that is not fixed") {
    const BackendCheck result = check(nodes_where([](NodeView node) {
      return is_own(node) && node.output().type().shape.value().at(0).size.value() > 0;
    }));
    CHECK(verdict(result) == "broken hook, select: 1");
  }
  SECTION("only under a grouping that the caller asks for") {
    const BackendCheck result = check([] { return std::make_unique<Pairs>(); },
                                      [](Scripted& property) {
                                        property.on_prepare = [](const Subgraph& subgraph, auto&) {
                                          if (subgraph.candidates().size() > 1) throw Error("two");
                                        };
                                      });
    CHECK(verdict(result) == "broken hook, prepare_inputs: 2");
    CHECK_THAT(to_text(result), ContainsSubstring("with --grouping fewest"));
  }
}

TEST_CASE("a filter that returns nonsense is found", "[check]") {
  struct Doubling : Pairs {
    void filter(std::vector<NodeView>& region) override { region.push_back(region.front()); }
  };

  CHECK(verdict(check_selector<Doubling>()) == "broken hook, filter: 1");
}

TEST_CASE("illegal rewiring is found", "[check]") {
  const Type four = Type::tensor(ElementType::int8, {4});
  const auto feeding = [](const Feed& feed) {
    return check_create(
        [&](const Subgraph&) { return Replacement{.op = Operator{"Kernel"}, .inputs = {{feed}}}; });
  };
  SECTION("an output is lost") {
    const auto first_only = [](const Subgraph&) { return Replacement{.outputs = {{0UZ}}}; };
    CHECK(verdict(check_create(first_only)) == "illegal rewiring, create: 2");
  }
  SECTION("an input that may not be there") {
    CHECK(verdict(feeding(Feed::input(1))) == "illegal rewiring, create: 1");
  }
  SECTION("a weight takes the place of data") {
    const BackendCheck result = feeding(Feed::replacing(0, "frozen", Tensor(four, "abcd")));
    CHECK(verdict(result) == "illegal rewiring, create: 1");
    CHECK_THAT(result.faults[0].detail, ContainsSubstring("changes as the model runs"));
  }
  SECTION("a weight is too short for its type") {
    const BackendCheck result = feeding(Feed::new_weight("short", Tensor(four, "abc")));
    CHECK(verdict(result) == "illegal rewiring, create: 1");
    CHECK_THAT(result.faults[0].detail, ContainsSubstring("has 3 bytes, but int8[4] takes 4"));
  }
}
