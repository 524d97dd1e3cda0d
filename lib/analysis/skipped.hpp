#pragma once

#include <span>

#include "dagcut/analysis/explanation.hpp"

namespace dagcut {

/// Gives each node on the host a refusal from each backend that might have taken it, had the run
/// not skipped it. These come first, and belong to no pass.
void note_skipped(Explanation& explanation, std::span<const Backend> backends,
                  const Attributes& options);

}  // namespace dagcut
