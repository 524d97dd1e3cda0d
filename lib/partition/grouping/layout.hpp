#pragma once

#include <vector>

#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/plan.hpp"

namespace dagcut {

/// Puts legal subgraphs in a running order, renumbers them by it, and finds their boundaries.
/// Other nodes keep their order where they can. Fills in neither serials nor the lower bound.
[[nodiscard]] Layout lay_out(const Mirror& mirror, const NodeSets& subgraphs,
                             const ValueCosts& costs, Ports ports);

/// Sets the inputs and outputs of `layout` from its members, which are in running order.
void find_boundaries(Layout& layout, const Mirror& mirror, const NodeSets& subgraphs,
                     const ValueCosts& costs, Ports ports);

/// The subgraphs of `layout`, which has been verified, as an array over `node_count` nodes.
[[nodiscard]] NodeSets sets_of(const Layout& layout, std::size_t node_count);

/// Under `Ports::per_use`, the operand that each input of a subgraph serves.
[[nodiscard]] std::vector<Use> uses_of(const Graph& graph, std::span<const NodeId> members);

}  // namespace dagcut
