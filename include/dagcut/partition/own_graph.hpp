#pragma once

#include <concepts>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include <boost/container_hash/hash.hpp>
#include <boost/graph/graph_traits.hpp>
#include <boost/range/iterator_range_core.hpp>

#include "dagcut/partition/edge_list.hpp"

// Planning on a compiler's own IR, with no conversion to a Graph.

namespace dagcut {

/// An EdgeListPlan that speaks of the caller's vertices, which boost::hash must accept.
/// Make one with `plan_graph` or `plan_vertices`.
template <class Vertex>
class OwnPlan {
 public:
  /// `for_each_edge` calls its argument with `(Result<Vertex> from, Vertex to)` for each edge.
  OwnPlan(std::vector<Vertex> vertices, const auto& for_each_edge, const auto& accepts,
          const PlanOptions<Vertex>& options)
      : vertices_(std::move(vertices)),
        numbers_(numbers_of(vertices_)),
        plan_(edges_of(for_each_edge), accepted_by(accepts), numbered(options)) {}

  [[nodiscard]] std::size_t size() const noexcept { return plan_.size(); }
  [[nodiscard]] std::size_t lower_bound() const noexcept { return plan_.lower_bound(); }

  [[nodiscard]] std::vector<Vertex> members(std::size_t group) const {
    return all_own(plan_.members(group));
  }
  [[nodiscard]] std::vector<Result<Vertex>> inputs(std::size_t group) const {
    return all_own(plan_.inputs(group));
  }
  [[nodiscard]] std::vector<Result<Vertex>> outputs(std::size_t group) const {
    return all_own(plan_.outputs(group));
  }
  [[nodiscard]] std::vector<Vertex> order() const { return all_own(plan_.order()); }
  [[nodiscard]] std::optional<std::size_t> group_of(const Vertex& vertex) const {
    return plan_.group_of(number(vertex));
  }

  [[nodiscard]] std::optional<Apart<Vertex>> why_apart(const Vertex& a, const Vertex& b) const {
    return plan_.why_apart(number(a), number(b)).transform([&](const Apart<Number>& apart) {
      return Apart<Vertex>{apart.cause, all_own(apart.path), apart.reason};
    });
  }

 private:
  using Number = EdgeListPlan::Vertex;
  using Numbers = std::unordered_map<Vertex, Number, boost::hash<Vertex>>;

  /// Empty where the vertices are their own numbers.
  static Numbers numbers_of(const std::vector<Vertex>& vertices) {
    if constexpr (std::integral<Vertex>) {
      if (std::ranges::equal(
              vertices, std::views::iota(0UZ, vertices.size()),
              [](Vertex vertex, std::size_t i) { return std::cmp_equal(vertex, i); })) {
        return {};
      }
    }
    Numbers numbers(vertices.size());
    for (const Vertex& vertex : vertices) {
      if (!numbers.emplace(vertex, numbers.size()).second) throw Error("a vertex is listed twice");
    }
    return numbers;
  }

  [[nodiscard]] Number number(const Vertex& vertex) const {
    if constexpr (std::integral<Vertex>) {
      if (numbers_.empty() && std::in_range<Number>(vertex)) return static_cast<Number>(vertex);
    }
    const auto found = numbers_.find(vertex);
    if (found == numbers_.end()) throw VertexRangeError("a vertex is not among the graph's");
    return found->second;
  }
  [[nodiscard]] Result<Number> number(const Result<Vertex>& result) const {
    return {number(result.vertex), result.index};
  }
  [[nodiscard]] std::pair<Number, Number> number(const std::pair<Vertex, Vertex>& pair) const {
    return {number(pair.first), number(pair.second)};
  }
  template <class T>
  [[nodiscard]] auto number(const std::vector<T>& list) const {
    std::vector<decltype(number(list.front()))> numbers;
    numbers.reserve(list.size());
    for (const T& item : list) numbers.push_back(number(item));
    return numbers;
  }

  [[nodiscard]] Vertex own(Number vertex) const { return vertices_[vertex]; }
  [[nodiscard]] Result<Vertex> own(Result<Number> result) const {
    return {own(result.vertex), result.index};
  }
  [[nodiscard]] auto all_own(const auto& list) const {
    return std::ranges::to<std::vector>(
        std::views::transform(list, [&](auto item) { return own(item); }));
  }

  [[nodiscard]] std::vector<DataEdge> edges_of(const auto& for_each_edge) const {
    std::vector<DataEdge> edges;
    for_each_edge([&](const Result<Vertex>& from, const Vertex& to) {
      edges.push_back({number(from.vertex), number(to), from.index});
    });
    return edges;
  }

  [[nodiscard]] std::vector<std::uint8_t> accepted_by(const auto& accepts) const {
    std::vector<std::uint8_t> accepted;
    accepted.reserve(vertices_.size());
    for (const Vertex& vertex : vertices_) accepted.push_back(accepts(vertex) ? 1 : 0);
    return accepted;
  }

  [[nodiscard]] PlanOptions<Number> numbered(const PlanOptions<Vertex>& options) const {
    PlanOptions<Number> result{.grouping = options.grouping,
                               .order_edges = number(options.order_edges),
                               .weights = number(options.weights),
                               .min_nodes = options.min_nodes,
                               .max_nodes = options.max_nodes,
                               .max_weight_bytes = options.max_weight_bytes,
                               .max_subgraphs = options.max_subgraphs};
    for (const auto& unit : options.units) result.units.push_back(number(unit));
    if (options.outputs) result.outputs = number(*options.outputs);
    if (options.size_of)
      result.size_of = [&](Result<Number> value) { return options.size_of(own(value)); };
    return result;
  }

  std::vector<Vertex> vertices_;
  Numbers numbers_;
  EdgeListPlan plan_;
};

/// Plans any IR. `operands_of(vertex)` gives a range of the vertices that it reads or, where
/// vertices have several results, of `Result<Vertex>`. The vertices may come in any order.
///
/// Failure: throws CycleError, whose numbers are positions in `vertices`, or VertexRangeError.
template <std::ranges::input_range Vertices, class Vertex = std::ranges::range_value_t<Vertices>,
          std::invocable<const Vertex&> OperandsOf, std::predicate<const Vertex&> Accepts>
[[nodiscard]] OwnPlan<Vertex> plan_vertices(
    Vertices&& vertices, const OperandsOf& operands_of, const Accepts& accepts,
    const std::type_identity_t<PlanOptions<Vertex>>& options = {}) {
  const std::vector<Vertex> all(std::from_range, vertices);
  const auto for_each_edge = [&](const auto& edge) {
    for (const Vertex& to : all) {
      for (const auto& from : std::invoke(operands_of, to)) edge(Result<Vertex>{from}, to);
    }
  };
  return {all, for_each_edge, accepts, options};
}

/// The default for graphs whose vertices have one result each.
struct FirstResult {
  std::uint32_t operator()(const auto& /*edge*/) const noexcept { return 0; }
};

/// Plans a Boost.Graph VertexListGraph and IncidenceGraph whose edges lead from producer to
/// consumer. If it has in-edges, they give the order of each vertex's operands.
/// `result_of(edge)` says which of its source's results an edge carries. Fails as above.
template <class G, class Vertex = boost::graph_traits<G>::vertex_descriptor,
          std::predicate<const Vertex&> Accepts, class ResultOf = FirstResult>
[[nodiscard]] OwnPlan<Vertex> plan_graph(
    const G& graph, const Accepts& accepts,
    const std::type_identity_t<PlanOptions<Vertex>>& options = {}, const ResultOf& result_of = {}) {
  const auto edges_at = [&](const Vertex& vertex) {
    if constexpr (boost::is_bidirectional_graph<G>::value) {
      return boost::make_iterator_range(in_edges(vertex, graph));
    } else {
      return boost::make_iterator_range(out_edges(vertex, graph));
    }
  };
  const auto all = boost::make_iterator_range(vertices(graph));
  const auto for_each_edge = [&](const auto& edge) {
    for (const Vertex& vertex : all) {
      for (const auto& e : edges_at(vertex))
        edge({source(e, graph), result_of(e)}, target(e, graph));
    }
  };
  return {std::vector<Vertex>(all.begin(), all.end()), for_each_edge, accepts, options};
}

}  // namespace dagcut
