#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/graph/type_inference.hpp"

#include "ort/api.hpp"

namespace dagcut::ort {

/// One of ONNX Runtime's graphs or bodies. It knows a node by the name of its first output.
struct ImportedGraph {
  /// It owns copies of the weights, as ONNX Runtime only lends them.
  Graph graph{};
  /// They last as long as ONNX Runtime's graph.
  std::map<std::string, Ort::ConstNode, std::less<>> nodes{};
  /// The nodes that no backend may take, with the reason. Only their wiring is imported.
  std::map<std::string, std::string, std::less<>> withheld{};
};

[[nodiscard]] ImportedGraph import_graph(Ort::ConstGraph graph, const std::vector<TypeRule>& rules);

/// The name of its first output that is not omitted.
[[nodiscard]] std::string_view key_of(const Graph& graph, NodeId node);

/// Null unless the node is assigned to an execution provider.
[[nodiscard]] const char* provider_of(Ort::ConstNode node);

}  // namespace dagcut::ort
