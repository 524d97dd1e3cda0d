#pragma once

#include "dagcut/formats/format.hpp"

#include "formats/onnx/protos.hpp"

namespace dagcut::onnx_io {

/// Writes the preparation's `shapes` and `dims` into the inputs. Each symbol that gets a size gets
/// it wherever the model declares a type. Throws Error for a name or shape that does not fit.
void fix_input_shapes(onnx::ModelProto& model, const Preparation& preparation);

}  // namespace dagcut::onnx_io
