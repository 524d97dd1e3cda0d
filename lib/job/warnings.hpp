#pragma once

#include "dagcut/job/job.hpp"

// Warnings of what the user asked for that can have no effect, and so is likely a slip. They are
// no errors, as one backend serves many models.

namespace dagcut {

/// The operators, attributes and nodes that the backends name, and that neither the model nor its
/// format has. `options` are those with which the model was read.
void warn_of_unknown_names(const Graph& graph, const Choice& choice, const ReadOptions& options);

/// After a run: the backends that it skipped, and a profile that none of them uses.
void warn_of_unused(const Choice& choice);

}  // namespace dagcut
