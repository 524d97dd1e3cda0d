#pragma once

#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/limits.hpp"
#include "dagcut/partition/plan.hpp"

namespace dagcut {

/// What subgraphs obey before refining, and must obey after.
struct RefiningRules {
  const Offer& offer;
  const Limits& limits;
  bool connected = false;
  Ports ports = Ports::per_value;
};

/// Moves units between neighbouring subgraphs so that fewer bytes cross. Each boundary goes to the
/// minimum cut of its two subgraphs, if that is a gain. No subgraph is added or emptied.
///
/// Cost: a few rounds, each linear but for one minimum cut over the units that could move.
void refine(const Mirror& mirror, const ValueCosts& costs, const RefiningRules& rules,
            NodeSets& subgraphs);

}  // namespace dagcut
