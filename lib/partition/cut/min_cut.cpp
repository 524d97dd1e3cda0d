#include "partition/cut/min_cut.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

// GCC takes the optionals in Boost's edge iterators for uninitialised.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#pragma GCC diagnostic pop

namespace dagcut {
namespace {

using Vertex = MinCut::Vertex;
using Network =
    boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                       boost::no_property, std::uint32_t, std::uint32_t>;
using Arc = Network::edge_descriptor;

/// Finite capacities sum to this. Whole numbers keep a saturated arc exactly saturated.
constexpr double total_capacity = 0x1p50;

bool is_terminal(Vertex vertex) { return vertex == Vertex::left || vertex == Vertex::right; }

}  // namespace

void MinCut::penalise(Vertex a, Vertex b, double cost) {
  if (a == b || a == Vertex::right || b == Vertex::left || cost == 0) return;
  if (!is_terminal(a) && !is_terminal(b)) links_.emplace_back(a, b, cost, 0);
  if (a == Vertex::left && b != Vertex::right) pull_[b] += cost;
  if (b == Vertex::right && a != Vertex::left) pull_[a] -= cost;
}

void MinCut::penalise(Vertex a, std::span<const Vertex> others, double cost) {
  if (a == Vertex::right || others.empty()) return;
  if (others.size() == 1) return penalise(a, others.front(), cost);
  if (std::ranges::contains(others, Vertex::right)) return penalise(a, Vertex::right, cost);
  const Vertex any = add_vertex();
  penalise(a, any, cost);
  for (const Vertex other : others) penalise(any, other, cost);
}

void MinCut::penalise(std::span<const Vertex> others, Vertex b, double cost) {
  if (b == Vertex::left || others.empty()) return;
  if (others.size() == 1) return penalise(others.front(), b, cost);
  if (std::ranges::contains(others, Vertex::left)) return penalise(Vertex::left, b, cost);
  const Vertex any = add_vertex();
  penalise(any, b, cost);
  for (const Vertex other : others) penalise(other, any, cost);
}

void MinCut::penalise_split(std::vector<Vertex>& vertices, double cost) {
  std::ranges::sort(vertices);
  vertices.erase(std::ranges::unique(vertices).begin(), vertices.end());
  if (vertices.size() < 2 || cost == 0) return;
  const Vertex first = vertices.front();
  const auto rest = std::span(vertices).subspan(1);
  if (!is_terminal(first) && rest.size() == 1) {
    links_.emplace_back(first, rest[0], cost, cost);
  } else if (!is_terminal(first) && rest.size() == 2) {
    // A split cuts exactly two sides of a triangle.
    links_.emplace_back(first, rest[0], cost / 2, cost / 2);
    links_.emplace_back(first, rest[1], cost / 2, cost / 2);
    links_.emplace_back(rest[0], rest[1], cost / 2, cost / 2);
  } else {
    penalise(first, rest, cost);
    penalise(rest, first, cost);
  }
}

void MinCut::round_to_whole_numbers() {
  double total = 0;
  for (const double pull : pull_) total += std::abs(pull);
  for (const Link& link : links_)
    total += (link.forward == forbidden ? 0 : link.forward) + link.backward;
  const auto make_whole = [&](double& cost) {
    if (cost != 0) cost = std::round(std::min(cost / total, 2.0) * total_capacity);
  };
  std::ranges::for_each(pull_, make_whole);
  for (Link& link : links_) {
    make_whole(link.forward);
    make_whole(link.backward);
  }
}

// Moving a vertex's pull over a link changes every cut by the same amount. One sweep gathers a
// chain's many small pulls, each of which would otherwise take a long augmenting path of its own.
void MinCut::gather_pulls() {
  for (auto& [a, b, forward, backward] : links_) {
    const double flow = a < b ? std::clamp(pull_[a], -backward, forward)
                              : std::clamp(-pull_[b], -backward, forward);
    pull_[a] -= flow;
    pull_[b] += flow;
    forward -= flow;
    backward += flow;
  }
}

IdMap<Vertex, Vertex> MinCut::solve() && {
  round_to_whole_numbers();
  gather_pulls();
  for (const Vertex vertex : pull_.keys()) {
    if (pull_[vertex] > 0) links_.emplace_back(Vertex::left, vertex, pull_[vertex], 0);
    if (pull_[vertex] < 0) links_.emplace_back(vertex, Vertex::right, -pull_[vertex], 0);
  }
  Array<std::uint32_t> next_arc(pull_.size() + 1);
  for (const Link& link : links_) {
    ++next_arc[index_of(link.a) + 1];
    ++next_arc[index_of(link.b) + 1];
  }
  std::partial_sum(next_arc.begin(), next_arc.end(), next_arc.begin());

  const std::size_t arcs = 2 * links_.size();
  Array<std::pair<std::uint32_t, std::uint32_t>> ends(arcs);
  Array<std::int64_t> capacities(arcs);
  Array<Arc> reverses(arcs);
  for (const auto& [a, b, forward, backward] : links_) {
    const Arc there(index_of(a), next_arc[index_of(a)]++);
    const Arc back(index_of(b), next_arc[index_of(b)]++);
    ends[there.idx] = {there.src, back.src};
    ends[back.idx] = {back.src, there.src};
    capacities[there.idx] = static_cast<std::int64_t>(forward);
    capacities[back.idx] = static_cast<std::int64_t>(backward);
    reverses[there.idx] = back;
    reverses[back.idx] = there;
  }

  Network network(boost::edges_are_sorted, ends.begin(), ends.end(),
                  static_cast<std::uint32_t>(pull_.size()), static_cast<std::uint32_t>(arcs));
  Array<std::int64_t> residuals(arcs);
  Array<boost::default_color_type> trees(pull_.size());
  const auto by_arc = [&](auto& array) {
    return boost::make_iterator_property_map(array.data(), get(boost::edge_index, network));
  };
  boost::boykov_kolmogorov_max_flow(
      network, by_arc(capacities), by_arc(residuals), by_arc(reverses), trees.data(),
      get(boost::vertex_index, network), index_of(Vertex::left), index_of(Vertex::right));
  IdMap<Vertex, Vertex> sides(pull_.size());
  for (const Vertex vertex : sides.keys()) {
    sides[vertex] = trees[index_of(vertex)] == boost::black_color ? Vertex::left : Vertex::right;
  }
  return sides;
}

}  // namespace dagcut
