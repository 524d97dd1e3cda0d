#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "dagcut/archive/json.hpp"
#include "dagcut/formats/format.hpp"

namespace dagcut::mxnet {

[[nodiscard]] const Format& format();

/// The MXNet that saved a symbol: 0.9.5 is 905. Throws Error if it is malformed.
[[nodiscard]] std::int64_t version_in(std::optional<Json> symbol);

/// Turns each fused node into a `_CachedOp` that MXNet can run.
[[nodiscard]] Graph with_cached_ops(const Graph& graph);

/// Gives the values the types that a file lists. Throws Error, naming that file.
[[nodiscard]] Graph with_types(const Graph& graph, const std::filesystem::path& types_file);

}  // namespace dagcut::mxnet
