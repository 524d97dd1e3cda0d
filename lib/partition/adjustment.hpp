#pragma once

#include "dagcut/partition/property.hpp"

namespace dagcut {

/// Runs an adjust property over the graph and its open bodies, and records what it changes.
/// The names of the backend and the property are left for the caller.
[[nodiscard]] Adjustment plan_adjustment(const Graph& graph, AdjustProperty& property);

}  // namespace dagcut
