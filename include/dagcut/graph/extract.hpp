#pragma once

#include <span>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// Some nodes of a graph, and the ports through which they meet the rest.
struct Region {
  /// Ascending.
  std::span<const NodeId> nodes{};
  /// The outside value at each port, or `omitted` for a port that nothing reads.
  std::span<const ValueId> inputs{};
  std::span<const ValueId> outputs{};
  /// If not empty, the one operand that each port serves. Otherwise a port serves all operands
  /// that read its value.
  std::span<const Use> uses{};
  /// If set, ports take their names, types and contents from `arguments` of this other graph.
  const Graph* caller = nullptr;
  std::span<const ValueId> arguments{};
};

/// `region` as a graph of its own. Ports that are weights keep their contents.
///
/// Cost: O(k log k) for k operands in the region, whatever the size of `graph`.
/// Failure: throws Error if a node reads an outside value that is not a port.
[[nodiscard]] Graph extract(const Graph& graph, const Region& region);

}  // namespace dagcut
