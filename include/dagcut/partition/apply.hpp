#pragma once

#include <string>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/partition/plan.hpp"

namespace dagcut {

/// Checks a plan from any source against a graph: the fingerprint, every id, that subgraphs are
/// disjoint and hold only nodes that may be fused, that boundaries are exact, and that the running
/// order is complete and topological, which proves that there is no cycle.
///
/// Returns what is wrong, safe to print: the first fault of each layout. Linear time.
[[nodiscard]] std::vector<std::string> verify(const Graph& graph, const Plan& plan);

/// Builds the graph that a stage describes, in linear time. Each subgraph becomes a fused node.
/// Throws Error if the stage does not fit the graph, or needs its backend: see `replay`.
[[nodiscard]] Graph apply(const Graph& graph, const Plan& plan);
[[nodiscard]] Graph apply(const Graph& graph, const Adjustment& adjustment);
[[nodiscard]] Graph apply(const Graph& graph, const Duplication& duplication);

/// Replaces every fused node, in bodies and in other fused nodes too, with what it stands for.
/// It undoes `apply`, up to the order of independent nodes.
[[nodiscard]] Graph inline_fused(const Graph& graph);

}  // namespace dagcut
