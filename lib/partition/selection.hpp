#pragma once

#include "dagcut/partition/property.hpp"

namespace dagcut {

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
