#pragma once

#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/plan.hpp"
#include "dagcut/partition/summary.hpp"

namespace dagcut {

/// Adds what `plan` offloads from the graph to `summary`.
void tally_plan(const Scopes& scopes, const Plan& plan, Summary& summary);

/// Counts the nodes left on the host of a finished graph, and from them the total.
void tally_host(const Graph& graph, Summary& summary);

/// How many nodes of the graph and its bodies a backend has made.
[[nodiscard]] std::uint32_t count_replacements(const Scopes& scopes);

}  // namespace dagcut
