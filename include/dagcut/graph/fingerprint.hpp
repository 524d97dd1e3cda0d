#pragma once

#include <cstdint>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// Tells whether a plan made for one graph fits another. It covers operators, attributes, wiring,
/// bodies, and the types of inputs and weights. It leaves out names, inferred types and the
/// contents of weights, so a plan outlives retraining. Stable across releases. Linear time.
[[nodiscard]] std::uint64_t fingerprint(const Graph& graph);

}  // namespace dagcut
