#pragma once

#include <vector>

#include "dagcut/analysis/explanation.hpp"

namespace dagcut {

/// Needs the explanation's passes only. Linear time.
[[nodiscard]] std::vector<Proof> prove_lower_bounds(const Explanation& explanation);

/// For each gap between two subgraphs that the lower bound forces, the nodes that force it: the
/// bound falls only if all of one gap's are accepted. Linear time.
[[nodiscard]] std::vector<std::vector<Stop>> forced_gaps(const Explanation& explanation);

}  // namespace dagcut
