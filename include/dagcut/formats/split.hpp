#pragma once

#include <filesystem>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

class Outputs;

/// Writes each fused node of `graph`, and each run of host nodes between them, as a model of its
/// own that holds its weights. A .meta.json goes beside each, and manifest.json gives their order
/// and wiring: see docs/split.md.
///
/// `folder` is created at once if it is missing. Throws Error.
void write_split(const Graph& graph, const std::filesystem::path& folder, Outputs& outputs);

}  // namespace dagcut
