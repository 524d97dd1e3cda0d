#pragma once

#include <cstdint>

#include "dagcut/partition/grouping.hpp"

// Picture the run as turns: the host has the even phases, and subgraphs the odd ones. Along an
// edge the phase never falls, and it rises wherever the colour changes. Whatever obeys that rule
// is legal, as a cycle would have to stay within one phase and one colour.

namespace dagcut {

using Phases = IdMap<NodeId, std::uint32_t>;

struct EarliestPhases {
  Phases phases;
  /// How many odd phases there are. Some path visits them all, so this is the lower bound.
  std::uint32_t levels = 0;
};

[[nodiscard]] EarliestPhases earliest_phases(const Dag& dag, const Colours& colours);

/// The latest phases that fit in `levels`, which must be at least the lower bound.
[[nodiscard]] Phases latest_phases(const Dag& dag, const Colours& colours, std::uint32_t levels);

}  // namespace dagcut
