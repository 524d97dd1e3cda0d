#pragma once

#include <onnx/defs/schema.h>

namespace dagcut::onnx_io {

/// libonnx's inference rules trust their node: given some that are malformed, they read out of
/// bounds, divide by zero or allocate without end. This throws onnx::InferenceError for those.
/// onnx's checker would not do: it misses most, and refuses the attributes that backends add.
void require_safe_for_rule(const onnx::OpSchema& schema, const onnx::InferenceContext& node);

}  // namespace dagcut::onnx_io
