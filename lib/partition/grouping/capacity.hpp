#pragma once

#include <map>
#include <optional>
#include <span>

#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/limits.hpp"
#include "dagcut/partition/reason.hpp"

namespace dagcut {

/// Weighs a growing set of nodes against `max_nodes` and `max_weight_bytes`.
class Load {
 public:
  Load(const Mirror& mirror, const ValueCosts& costs, const Limits& limits);

  /// Empties the set, in constant time.
  void clear() noexcept;
  void add(std::span<const NodeId> nodes);

  [[nodiscard]] std::size_t nodes() const noexcept { return nodes_; }
  [[nodiscard]] bool fits() const noexcept;
  /// The limit that the set is over, with the figures.
  [[nodiscard]] Reason excess() const;

 private:
  const Mirror& mirror_;
  const ValueCosts& costs_;
  const Limits& limits_;
  IdMap<ValueId, std::uint32_t> counted_in_;
  std::uint32_t generation_ = 1;
  std::size_t nodes_ = 0;
  std::uint64_t weight_bytes_ = 0;
};

struct Split {
  NodeSets pieces;
  /// For each subgraph that was cut, the limit that it was over.
  std::map<SubgraphId, Reason> causes;
};

/// Cuts each subgraph that is over a limit into pieces of about equal size. Each unit must fit by
/// itself. The pieces are stretches of a topological order of the units, so they make no cycle.
[[nodiscard]] Split split_to_fit(const Mirror& mirror, const NodeSets& units,
                                 const NodeSets& subgraphs, const ValueCosts& costs,
                                 const Limits& limits);

}  // namespace dagcut
