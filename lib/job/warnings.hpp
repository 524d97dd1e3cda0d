#pragma once

#include "dagcut/job/job.hpp"

namespace dagcut {

/// Warns of what the user asked for that can have no effect on this model, and so is likely a
/// slip: unknown operators and pins, backends that are skipped, and a profile that none uses.
void warn_of_slips(const Graph& graph, const Choice& choice, const ReadOptions& options);

}  // namespace dagcut
