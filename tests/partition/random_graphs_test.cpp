// Seeded properties of grouping, checked by brute force and by Boost's algorithms.

#include <random>
#include <set>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/graph_concepts.hpp>
#include <boost/graph/topological_sort.hpp>
#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "dagcut/graph/boost_graph.hpp"
#include "dagcut/graph/builder.hpp"
#include "dagcut/partition/apply.hpp"

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;

namespace {

/// For each node its subgraph, or nothing.
using Assignment = std::vector<std::optional<std::size_t>>;

/// "Yes" and "No" nodes with one to three operands and values of mixed sizes.
Graph random_graph(std::size_t nodes, unsigned seed) {
  std::mt19937 random(seed);
  GraphBuilder builder;
  const std::size_t reach = 2 + random() % 12;
  const std::size_t refused_in_ten = 1 + random() % 5;
  const auto type = [&] {
    return builder.intern(Type::tensor(ElementType::uint8, {std::int64_t{1} << random() % 6}));
  };
  std::vector values{builder.add_input({"x", type()}), builder.add_weight({"w", type()})};
  for (std::size_t i = 0; i < nodes; ++i) {
    std::vector<ValueId> operands(1 + random() % 3);
    for (ValueId& operand : operands) {
      const std::size_t span = random() % 8 == 0 ? values.size() : std::min(reach, values.size());
      operand = values[values.size() - 1 - random() % span];
    }
    const std::array labels{fmt::format("n{}", i), fmt::format("m{}", i)};
    const std::array outputs{ValueSpec{labels[0], type()}, ValueSpec{labels[1], type()}};
    const NodeId added = builder.add_node(
        {.op = builder.intern(Operator{random() % 10 < refused_in_ten ? "No" : "Yes"}),
         .name = labels[0],
         .operands = operands,
         .outputs = std::span(outputs).first(random() % 5 == 0 ? 2 : 1)});
    if (i > 0 && random() % 10 == 0) builder.add_order_edge({id_at<NodeId>(random() % i), added});
    values.append_range(builder.graph().outputs(added));
  }
  const Mirror mirror(builder.graph());
  for (const ValueId value : std::span(values).subspan(2)) {
    if (mirror.readers(value).empty()) builder.add_output(value);
  }
  return std::move(builder).finish();
}

std::vector<std::pair<std::size_t, std::size_t>> edges_of(const Graph& graph) {
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (const NodeId node : graph.nodes()) {
    for (const ValueId value : graph.operands(node)) {
      if (const auto from = graph.producer(value))
        edges.emplace_back(index_of(*from), index_of(node));
    }
  }
  for (const OrderEdge edge : graph.order_edges())
    edges.emplace_back(index_of(edge.from), index_of(edge.to));
  return edges;
}

bool is_acyclic(const Graph& graph, const Assignment& assignment) {
  const auto vertex = [&](std::size_t node) {
    return assignment[node] ? graph.node_count() + *assignment[node] : node;
  };
  boost::adjacency_list<> contracted(2 * graph.node_count());
  for (const auto& [from, to] : edges_of(graph)) {
    if (vertex(from) != vertex(to)) add_edge(vertex(from), vertex(to), contracted);
  }
  try {
    std::vector<std::size_t> order;
    boost::topological_sort(contracted, std::back_inserter(order));
    return true;
  } catch (const boost::not_a_dag&) {
    return false;
  }
}

bool is_accepted(const Graph& graph, std::size_t node) {
  return graph.op(id_at<NodeId>(node)).name == "Yes";
}

/// Whether the accepted nodes from `node` on can be put in at most `most` subgraphs.
bool fits_in(const Graph& graph, std::size_t most, Assignment& assignment, std::size_t node = 0,
             std::size_t used = 0) {
  if (node == graph.node_count()) return is_acyclic(graph, assignment);
  if (!is_accepted(graph, node)) return fits_in(graph, most, assignment, node + 1, used);
  for (std::size_t choice = 0; choice < std::min(used + 1, most); ++choice) {
    assignment[node] = choice;
    if (fits_in(graph, most, assignment, node + 1, std::max(used, choice + 1))) return true;
  }
  return false;
}

Assignment assignment_of(const Graph& graph, const Partition& result) {
  Assignment assignment(graph.node_count());
  for (const Layout& layout : std::get<Plan>(result.stages[0]).layouts) {
    for (const SubgraphId subgraph : layout.members.keys()) {
      for (const NodeId node : layout.members[subgraph])
        assignment[index_of(node)] = index_of(subgraph);
    }
  }
  return assignment;
}

/// Each accepted node at its earliest level, or at its latest.
Assignment extreme(const Graph& graph, bool latest) {
  std::vector<std::size_t> level(graph.node_count());
  auto edges = edges_of(graph);
  if (latest) {
    for (auto& [from, to] : edges) std::swap(from, to);
  }
  for (std::size_t round = 0; round < graph.node_count(); ++round) {
    for (const auto& [from, to] : edges) {
      const bool leaves = is_accepted(graph, from) && !is_accepted(graph, to);
      level[to] = std::max(level[to], level[from] + (leaves ? 1 : 0));
    }
  }
  Assignment assignment(graph.node_count());
  for (std::size_t node = 0; node < level.size(); ++node) {
    if (is_accepted(graph, node)) assignment[node] = level[node];
  }
  return assignment;
}

std::uint64_t boundary_bytes(const Graph& graph, const Assignment& assignment) {
  std::set<std::pair<std::size_t, ValueId>> ports;
  const auto cross = [&](ValueId value, std::optional<std::size_t> reader) {
    const auto producer = graph.producer(value);
    const auto home = producer ? assignment[index_of(*producer)] : std::nullopt;
    if (home == reader || graph.is_weight(value)) return;
    if (home) ports.emplace(*home, value);
    if (reader) ports.emplace(*reader, value);
  };
  for (const NodeId node : graph.nodes()) {
    for (const ValueId value : graph.operands(node)) cross(value, assignment[index_of(node)]);
  }
  for (const ValueId value : graph.outputs()) cross(value, std::nullopt);
  std::uint64_t bytes = 0;
  for (const auto& [_, value] : ports) bytes += size_of(graph.type(value)).bytes;
  return bytes;
}

/// How many connected parts the subgraphs have in all.
std::size_t count_parts(const Graph& graph, const Assignment& assignment) {
  std::vector<std::size_t> part(std::from_range, std::views::iota(0UZ, graph.node_count()));
  for (const auto& [from, to] : edges_of(graph)) {
    if (assignment[from] == assignment[to])
      std::ranges::replace(part, auto(part[from]), auto(part[to]));
  }
  std::set<std::size_t> parts;
  for (std::size_t node = 0; node < part.size(); ++node) {
    if (assignment[node]) parts.insert(part[node]);
  }
  return parts.size();
}

/// The graph's nodes, without regard to their order.
std::multiset<std::string> statements(const Graph& graph) {
  const std::string text = print_graph(graph);
  return std::ranges::to<std::multiset<std::string>>(
      std::views::split(text, std::string_view("; ")));
}

/// Takes runs of up to three accepted nodes, which are its units.
struct Triples final : Selector {
  bool select(NodeView seed) override { return seed.is("Yes"); }
  bool select_output(NodeView /*member*/, NodeView node) override {
    return node.is("Yes") && ++size <= 3;
  }
  void reset() override { size = 1; }
  int size = 1;
};

}  // namespace

TEST_CASE("fewest reaches the minimum that brute force finds", "[random]") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const Graph graph = random_graph(3 + seed % 7, seed);
    const Partition result = partition(graph, accepting("Yes"));
    Assignment scratch(graph.node_count());

    REQUIRE(is_acyclic(graph, assignment_of(graph, result)));
    REQUIRE(result.summary.subgraphs == result.summary.lower_bound);
    REQUIRE_FALSE(result.summary.host_operators.contains("Yes"));
    if (result.summary.subgraphs > 0)
      REQUIRE_FALSE(fits_in(graph, result.summary.subgraphs - 1, scratch));
  }
}

TEST_CASE("fewest moves no more bytes than the earliest or the latest placement", "[random]") {
  int better_than_both = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Graph graph = random_graph(40, seed);
    const Partition result = partition(graph, accepting("Yes"));
    const auto best = std::min(boundary_bytes(graph, extreme(graph, false)),
                               boundary_bytes(graph, extreme(graph, true)));

    REQUIRE(result.summary.boundary_bytes == boundary_bytes(graph, assignment_of(graph, result)));
    REQUIRE(result.summary.boundary_bytes <= best);
    better_than_both += result.summary.boundary_bytes < best ? 1 : 0;
  }
  CHECK(better_than_both > 0);
}

TEST_CASE("connected leaves no two neighbours that could still be joined", "[random]") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Graph graph = random_graph(30, seed);
    const Partition result = partition(graph, accepting("Yes"), {.grouping = Grouping::connected});
    const Assignment assignment = assignment_of(graph, result);

    REQUIRE(is_acyclic(graph, assignment));
    REQUIRE(count_parts(graph, assignment) == result.summary.subgraphs);
    for (const auto& [from, to] : edges_of(graph)) {
      if (!assignment[from] || !assignment[to] || assignment[from] == assignment[to]) continue;
      Assignment joined = assignment;
      std::ranges::replace(joined, assignment[from], assignment[to]);
      REQUIRE_FALSE(is_acyclic(graph, joined));
    }
  }
}

TEST_CASE("under any selector, limits and answers the plan is legal, and inline undoes apply",
          "[random]") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Graph graph = random_graph(40, seed);
    const SelectorFactory triples = [] { return std::make_unique<Triples>(); };
    Toy toy(seed % 2 == 0 ? all_but("No") : triples, static_cast<Grouping>(seed % 3));
    Limits& limits = toy.property.limits;
    if (random() % 3 == 0) limits.min_nodes = random() % 4;
    if (random() % 3 == 0) limits.max_nodes = 1 + random() % 8;
    if (random() % 4 == 0) limits.max_subgraphs = random() % 6;
    if (random() % 4 == 0)
      limits.boundary_type = [](const Type& type) { return size_of(type).bytes > 1; };
    if (random() % 4 == 0) toy.property.ports = Ports::per_use;
    toy.property.on_create = [&](const Subgraph& subgraph) -> Decision {
      const auto nodes = subgraph.nodes();
      if (random() % 12 == 0) return Decline{};
      if (random() % 8 == 0) return Evict{{nodes[static_cast<int>(random() % nodes.size())].id()}};
      return Replacement{};
    };

    const Partition result = toy.run(graph);

    const Plan& plan = std::get<Plan>(result.stages[0]);
    const Assignment assignment = assignment_of(graph, result);
    REQUIRE(is_acyclic(graph, assignment));
    REQUIRE(verify(graph, plan).empty());
    REQUIRE(print_graph(dagcut::apply(graph, plan)) == print_graph(result.graph));
    REQUIRE(statements(inline_fused(result.graph)) == statements(graph));
    REQUIRE(result.summary.lower_bound <= result.summary.subgraphs);
    REQUIRE(result.summary.subgraphs <= limits.max_subgraphs.value_or(graph.node_count()));
    REQUIRE(result.traces[0].scopes[ScopeId::top].reasons.size() ==
            graph.node_count() - result.summary.offloaded);
    if (toy.property.grouping != Grouping::fewest) {
      REQUIRE(count_parts(graph, assignment) == result.summary.subgraphs);
    }
    for (const Layout& layout : plan.layouts) {
      for (const SubgraphId subgraph : layout.members.keys()) {
        REQUIRE(layout.members[subgraph].size() >= limits.min_nodes);
        REQUIRE(layout.members[subgraph].size() <= limits.max_nodes.value_or(graph.node_count()));
      }
      if (!limits.boundary_type) continue;
      for (const ValueId value : std::views::join(
               std::array{std::span(layout.inputs.items), std::span(layout.outputs.items)})) {
        REQUIRE((graph.is_weight(value) || limits.boundary_type(graph.type(value))));
      }
    }
  }
}

TEST_CASE("a legal region stays whole even where searching for cycles costs too much", "[random]") {
  // Two long rails, and accepted pairs from one to the other: proving a pair legal means walking
  // a rail. A head start keeps the two of each pair at different levels.
  constexpr std::size_t pairs = 5'000;
  GraphBuilder builder;
  const ValueId x = builder.add_input({"x"});
  std::vector<ValueId> firsts(pairs);
  for (ValueId& first : firsts) first = add(builder, "Yes", {x});
  ValueId after = add(builder, "No", firsts);
  for (std::size_t i = 0; i < pairs; ++i) after = add(builder, "No", {after});
  ValueId before = add(builder, "Yes", {add(builder, "No", {add(builder, "Yes", {x})})});
  for (std::size_t i = 0; i < pairs; ++i) before = add(builder, "No", {before});
  for (const ValueId first : firsts) add(builder, "Yes", {first, before});

  const Partition result =
      partition(std::move(builder).finish(), accepting("Yes"), {.grouping = Grouping::connected});

  CHECK(result.summary.subgraphs == pairs + 2);
}

TEST_CASE("Boost's algorithms run on the mirror itself", "[mirror]") {
  BOOST_CONCEPT_ASSERT((boost::BidirectionalGraphConcept<Mirror>));
  BOOST_CONCEPT_ASSERT((boost::VertexListGraphConcept<Mirror>));
  BOOST_CONCEPT_ASSERT((boost::AdjacencyGraphConcept<Mirror>));
  const Graph graph = random_graph(200, 1);
  const Mirror mirror(graph);

  std::multiset<std::pair<std::size_t, std::size_t>> outgoing;
  std::multiset<std::pair<std::size_t, std::size_t>> incoming;
  for (const NodeId node : boost::make_iterator_range(vertices(mirror))) {
    for (const auto edge : boost::make_iterator_range(out_edges(node, mirror))) {
      outgoing.emplace(index_of(source(edge, mirror)), index_of(target(edge, mirror)));
    }
    for (const auto edge : boost::make_iterator_range(in_edges(node, mirror))) {
      incoming.emplace(index_of(source(edge, mirror)), index_of(target(edge, mirror)));
    }
  }
  CHECK(outgoing == std::multiset(std::from_range, edges_of(graph)));
  CHECK(incoming == outgoing);

  std::vector<NodeId> last_first;
  boost::topological_sort(mirror, std::back_inserter(last_first));
  const auto place = [&](std::size_t node) {
    return std::ranges::find(last_first, id_at<NodeId>(node));
  };
  CHECK(std::ranges::all_of(outgoing,
                            [&](auto edge) { return place(edge.first) > place(edge.second); }));
}
