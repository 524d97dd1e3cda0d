#pragma once

#include "dagcut/graph/graph.hpp"

#include "formats/onnx/protos.hpp"
#include "formats/onnx/values.hpp"

namespace dagcut::onnx_io {

/// Fills an empty model from the graph's payloads, with the modelled fields laid over them.
/// Each fused node becomes a call to a function of its own. Linear time. Throws Error.
void write_model(const Graph& graph, const ValueWriter& values, onnx::ModelProto& model);

}  // namespace dagcut::onnx_io
