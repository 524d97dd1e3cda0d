#pragma once

#include <memory>
#include <vector>

#include "dagcut/partition/property.hpp"

namespace dagcut {

/// What a property's selectors chose in one graph or body.
struct Selection {
  /// The units are the candidates; if nodes were judged alone, tuples with their projections.
  Offer offer;
  bool judged_alone = false;
  std::vector<std::unique_ptr<Selector>> selectors;
  /// The candidates as selection left them. Empty if nodes were judged alone.
  IdMap<NodeId, SubgraphId> candidate_of;
  IdMap<SubgraphId, Selector*> selector_of;

  /// `members`, which ascend, by candidate.
  [[nodiscard]] std::vector<Candidate> candidates(const GraphView& view,
                                                  std::span<const NodeId> members) const;
};

enum class Purpose : std::uint8_t {
  /// Each candidate is connected, and together they make no cycle.
  fuse,
  /// Each candidate is whatever its selector's filter left.
  adjust,
};

/// Runs the property's selectors. A region stays within one of `zones`, and the host's zone is
/// never offered. Refusals are recorded in `reasons` unless that is null.
///
/// Cost: linear in the edges that selectors visit, and O(V + E) for each round of splitting.
[[nodiscard]] Selection select_nodes(const Graph& graph, const Mirror& mirror, Property& property,
                                     Colours zones, Purpose purpose, Reasons* reasons);

}  // namespace dagcut
