#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "dagcut/formats/format.hpp"

// ONNX models in memory, for callers that have a ModelProto of their own. Files go through
// `read_graph` and `write_graph`.

namespace dagcut {

/// Reads a serialized ModelProto, whose external weights lie in `folder`.
///
/// With an `owner` that keeps `model` alive and unchanged, the graph borrows the weights from it.
/// Without one it copies them. Throws Error.
[[nodiscard]] Graph read_onnx(std::string_view model, const ReadOptions& options = {},
                              const std::filesystem::path& folder = ".",
                              std::shared_ptr<const void> owner = {});

/// A serialized ModelProto. External weights keep the locations that they were read from.
///
/// A graph that was cut from a model, such as a subgraph, becomes a model of its own, in which
/// the inputs that are known constants are initializers. Throws Error.
[[nodiscard]] std::string write_onnx(const Graph& graph);

[[nodiscard]] const Format& onnx_format();

}  // namespace dagcut
