#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/reason.hpp"
#include "dagcut/support/error.hpp"

// Planning for a graph given as a list of edges between numbered vertices, in any order.
// "dagcut/partition/own_graph.hpp" offers the same on the caller's own types.

namespace dagcut {

/// One of a vertex's results.
template <class Vertex>
struct Result {
  Vertex vertex{};
  std::uint32_t index = 0;

  friend auto operator<=>(const Result&, const Result&) = default;
};

/// All but the graph and what is accepted. Everything is optional.
template <class Vertex>
struct PlanOptions {
  /// Under `each`, every unit and every other accepted vertex is a group of its own.
  Grouping grouping = Grouping::fewest;
  /// Sets that are taken whole or not at all. Those that overlap are merged.
  std::vector<std::vector<Vertex>> units{};
  /// The first of each pair runs before the second, although it passes no value.
  std::vector<std::pair<Vertex, Vertex>> order_edges{};
  /// Vertices that only stand for stored data. They are never offloaded, and cross for free.
  std::vector<Vertex> weights{};
  /// What the graph gives back. By default, the first result of each vertex that nothing reads.
  std::optional<std::vector<Result<Vertex>>> outputs{};
  /// In bytes; 1 by default. Asked once for each result that is read, and for each first result.
  std::function<std::uint64_t(Result<Vertex>)> size_of{};

  // As in Limits.
  std::size_t min_nodes = 0;
  std::optional<std::size_t> max_nodes{};
  std::optional<std::uint64_t> max_weight_bytes{};
  std::optional<std::size_t> max_subgraphs{};
};

enum class ApartCause : std::uint8_t {
  on_host,  ///< `path` is the one that is not offloaded, and `reason` says why.
  detour,   ///< Merging their groups would make a cycle. `path` is as in Detour.
  limit,    ///< They were in one group, which the limit in `reason` split.
  grouping  ///< Their groups could be merged, but the grouping or their classes forbid it.
};

/// Why two vertices are not in one group.
template <class Vertex>
struct Apart {
  ApartCause cause = ApartCause::grouping;
  std::vector<Vertex> path{};
  std::optional<Reason> reason{};
};

/// `to` reads the result number `index` of `from`.
struct DataEdge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t index = 0;
};

/// The edges, or the units with them, form a cycle.
class CycleError : public Error {
 public:
  CycleError(const std::string& cause, std::vector<std::uint32_t> cycle)
      : Error(cause), cycle_(std::make_shared<std::vector<std::uint32_t>>(std::move(cycle))) {}

  /// Each leads to the next, and the last to the first. A unit shows as one of its vertices.
  [[nodiscard]] std::span<const std::uint32_t> cycle() const noexcept { return *cycle_; }

 private:
  std::shared_ptr<const std::vector<std::uint32_t>> cycle_;
};

/// There is no vertex, or no group, of some number.
class VertexRangeError : public Error {
 public:
  using Error::Error;
};

/// Legal groups of vertices, numbered in running order. Copies are cheap and safe across threads.
class EdgeListPlan {
 public:
  using Vertex = std::uint32_t;

  /// `accepted` has an entry for each vertex: 0 keeps it on the host, and vertices share a group
  /// only if their entries are equal. A vertex reads its edges in the order of the list.
  ///
  /// Cost: O(V + E), and a sort of the results other than first ones.
  /// Failure: throws CycleError or VertexRangeError.
  EdgeListPlan(std::span<const DataEdge> edges, std::span<const std::uint8_t> accepted,
               const PlanOptions<Vertex>& options = {});

  /// The number of groups.
  [[nodiscard]] std::size_t size() const noexcept;
  /// No legal grouping of the offloaded units has fewer.
  [[nodiscard]] std::size_t lower_bound() const noexcept;

  /// In a topological order, which is that of their numbers if those are one.
  [[nodiscard]] std::span<const Vertex> members(std::size_t group) const;
  /// The outside results that the group reads, in order of first use.
  [[nodiscard]] std::span<const Result<Vertex>> inputs(std::size_t group) const;
  /// Its results that are needed outside, in order of production; if none is, its last.
  [[nodiscard]] std::span<const Result<Vertex>> outputs(std::size_t group) const;

  /// All vertices, producers first, with the members of each group side by side.
  [[nodiscard]] std::span<const Vertex> order() const noexcept;
  /// Nothing for a vertex on the host.
  [[nodiscard]] std::optional<std::size_t> group_of(Vertex vertex) const;

  /// Nothing if they share a group. O(V + E) time.
  [[nodiscard]] std::optional<Apart<Vertex>> why_apart(Vertex a, Vertex b) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace dagcut
