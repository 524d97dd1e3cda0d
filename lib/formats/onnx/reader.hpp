#pragma once

#include <filesystem>

#include "dagcut/formats/format.hpp"

#include "formats/onnx/protos.hpp"
#include "formats/onnx/stubs.hpp"

namespace dagcut::onnx_io {

/// Turns a model into a typed graph, inlining and folding as `options` ask. It takes `proto`
/// apart as it goes. Linear time. Throws Error.
[[nodiscard]] Graph read_model(onnx::ModelProto& proto, const Stubs& stubs,
                               const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace dagcut::onnx_io
