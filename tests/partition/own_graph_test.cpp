#include "dagcut/partition/own_graph.hpp"

#include <random>

#include <boost/graph/adjacency_list.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

using Numbers = std::vector<std::uint32_t>;
using Results = std::vector<Result<std::uint32_t>>;

EdgeListPlan plan(const std::vector<DataEdge>& edges, const std::vector<std::uint8_t>& accepted,
                  const PlanOptions<std::uint32_t>& options = {}) {
  return {edges, accepted, options};
}

std::vector<Numbers> groups(const EdgeListPlan& plan) {
  std::vector<Numbers> all(plan.size());
  for (std::size_t group = 0; group < plan.size(); ++group)
    all[group].assign_range(plan.members(group));
  return all;
}

}  // namespace

TEST_CASE("an edge list in any order gets groups, boundaries and a running order", "[own]") {
  // 4 -> 3, which gives result 2 to the host's 1 and result 0 to 0; 2 is a weight.
  const auto result =
      plan({{1, 0}, {3, 0}, {2, 0}, {3, 1, 2}, {4, 3}}, {1, 0, 1, 1, 0}, {.weights = {2}});

  CHECK(groups(result) == std::vector<Numbers>{{3}, {0}});
  CHECK(Results(std::from_range, result.outputs(0)) == Results{{3, 0}, {3, 2}});
  CHECK(Results(std::from_range, result.inputs(1)) == Results{{1, 0}, {3, 0}, {2, 0}});
  CHECK(Numbers(std::from_range, result.order()) == Numbers{4, 3, 1, 2, 0});
  CHECK(result.lower_bound() == 2);
  CHECK(plan({}, {}).size() == 0);
}

TEST_CASE("units, order edges, sizes, classes and limits all count", "[own]") {
  const std::vector<DataEdge> chain{{0, 1}, {1, 2}, {2, 3}};
  using Groups = std::vector<Numbers>;

  CHECK(groups(plan(chain, {1, 1, 0, 1}, {.units = {{1, 2}}})) == Groups{{0}, {3}});
  CHECK(groups(plan(chain, {1, 1, 1, 1}, {.units = {{1, 2}}, .max_nodes = 2})) ==
        Groups{{0}, {1, 2}, {3}});
  CHECK(groups(plan(chain, {1, 0, 1, 1}, {.max_subgraphs = 1})) == Groups{{2, 3}});
  CHECK(groups(plan(chain, {1, 1, 2, 2})) == Groups{{0, 1}, {2, 3}});
  CHECK(groups(plan({}, {1, 0, 1}, {.order_edges = {{2, 1}, {1, 0}}})) == Groups{{2}, {0}});

  const std::vector<DataEdge> branch{{0, 1}, {1, 3}, {0, 2}, {2, 3}};
  for (const std::uint64_t size : {1, 100}) {
    const auto size_of = [&](Result<std::uint32_t> value) { return value.vertex == 2 ? size : 10; };
    CHECK(plan(branch, {1, 0, 1, 1}, {.size_of = size_of}).group_of(2) == (size == 1 ? 0 : 1));
  }
}

TEST_CASE("a plan says why two vertices are apart", "[own]") {
  const auto around = plan({{0, 1}, {1, 2}, {2, 3}, {0, 4}, {4, 3}, {0, 3}}, {1, 0, 0, 1, 0});
  CHECK(around.why_apart(3, 0)->path == Numbers{0, 4, 3});
  CHECK(around.why_apart(0, 1)->cause == ApartCause::on_host);
  CHECK_FALSE(around.why_apart(3, 3));

  // 0 and 5 have no path between them, but their groups have.
  const auto crossed = plan({{0, 1}, {1, 2}, {2, 3}, {5, 3}, {4, 5}}, {1, 1, 0, 1, 0, 1},
                            {.grouping = Grouping::connected});
  CHECK(crossed.why_apart(0, 5)->path == Numbers{1, 2, 3});

  CHECK(plan({{0, 1}}, {1, 1}, {.max_nodes = 1}).why_apart(0, 1)->reason->kind ==
        ReasonKind::too_large);
  CHECK(plan({}, {1, 1}, {.grouping = Grouping::connected}).why_apart(0, 1)->cause ==
        ApartCause::grouping);
}

TEST_CASE("cycles and unknown vertices are typed errors", "[own]") {
  CHECK_THROWS_WITH(plan({{0, 1}, {1, 2}, {2, 1}}, {1, 1, 1}),
                    "the edges form a cycle: 2 -> 1 -> 2");
  CHECK_THROWS_AS(plan({{0, 0}}, {1}), CycleError);
  CHECK_THROWS_WITH(plan({{0, 1}, {1, 2}}, {1, 0, 1}, {.units = {{0, 2}}}),
                    ContainsSubstring("the units form a cycle"));
  CHECK_THROWS_AS(plan({{0, 2}}, {1, 1}), VertexRangeError);
  CHECK_THROWS_AS(plan({}, {1}, {.units = {{0, 1}}}), VertexRangeError);
  CHECK_THROWS_AS(plan({}, {1}, {.outputs = Results{{1, 0}}}), VertexRangeError);
  CHECK_THROWS_AS(plan({}, {1}).group_of(1), VertexRangeError);
  CHECK_THROWS_AS(plan({}, {1}).members(1), Error);
}

TEST_CASE("a shuffled Boost graph of pointers gets as few groups as the same Graph",
          "[own][random]") {
  using Listed = boost::adjacency_list<boost::listS, boost::listS, boost::directedS, bool>;
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Listed own;
    std::vector<Listed::vertex_descriptor> vertices(40);
    for (auto& vertex : vertices) vertex = add_vertex(random() % 4 != 0, own);
    std::ranges::shuffle(vertices, random);
    GraphBuilder builder;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      std::vector<ValueId> operands(std::min(i, 2UZ));
      for (ValueId& operand : operands) {
        operand = id_at<ValueId>(random() % i);
        add_edge(vertices[index_of(operand)], vertices[i], own);
      }
      add(builder, own[vertices[i]] ? "Yes" : "No", operands);
    }

    const Graph same = std::move(builder).finish();

    const auto result = plan_graph(own, [&](auto vertex) { return own[vertex]; });

    CHECK(result.size() == partition(same, accepting("Yes")).summary.subgraphs);
    const auto order = result.order();
    for (const auto edge : boost::make_iterator_range(edges(own))) {
      REQUIRE(std::ranges::find(order, source(edge, own)) <
              std::ranges::find(order, target(edge, own)));
    }
  }
}
