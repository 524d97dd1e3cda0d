#pragma once

#include <string>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut::c_codegen {

/// The function that the source defines.
using Entry = void (*)(const void* const* inputs, void* const* outputs);
inline constexpr const char* entry_name = "dagcut_kernel";

/// The ONNX operators that there is a formula for.
[[nodiscard]] std::vector<std::string> operators();

/// C for a subgraph of those operators on float32, whose weights are all inputs. It has one loop
/// nest for each shape of output, and needs no memory for what lies between inputs and outputs.
/// Of the model, only numbers reach the text. Throws Error for any other subgraph.
[[nodiscard]] std::string source_for(const Graph& subgraph);

}  // namespace dagcut::c_codegen
