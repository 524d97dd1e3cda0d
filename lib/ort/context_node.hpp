#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagcut/runtime/executable.hpp"

#include "ort/api.hpp"

// ONNX Runtime's EPContext nodes, each of which holds a subgraph that was compiled ahead of time.

namespace dagcut::ort {

/// An executable, and ONNX Runtime's names for its arguments and outputs.
struct Wired {
  Executable executable;
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
};

/// Any provider's.
[[nodiscard]] bool is_context_node(Ort::ConstNode node);

/// Nothing unless it is a context node of this backend. Throws Error if it cannot be loaded.
[[nodiscard]] std::optional<Wired> load_context_node(Ort::ConstNode node, const Backend& backend);

/// `name` must be that of the fused node which it replaces. Throws Error.
[[nodiscard]] Ort::Node make_context_node(const std::string& name, const Wired& subgraph,
                                          const Backend& backend);

}  // namespace dagcut::ort
