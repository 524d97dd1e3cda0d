#pragma once

#include "dagcut/formats/format.hpp"

#include "formats/onnx/protos.hpp"

namespace dagcut::onnx_io {

using SymbolSizes = std::map<std::string, std::int64_t>;

/// Writes the preparation's `shapes` and `dims` into the inputs, and returns the size that each
/// symbol got there. Throws Error for a name or shape that does not fit.
[[nodiscard]] SymbolSizes fix_input_shapes(onnx::ModelProto& model, const Preparation& preparation);

/// Clears the sizes in `declared` that `inferred` contradicts, and gives a symbol its size where
/// `inferred` confirms it. Models reuse the symbols of their inputs for other sizes.
void reconcile(onnx::TypeProto& declared, const onnx::TypeProto& inferred,
               const SymbolSizes& sizes);

/// Only the element type and the rank.
[[nodiscard]] onnx::TypeProto without_sizes(onnx::TypeProto type);

}  // namespace dagcut::onnx_io
