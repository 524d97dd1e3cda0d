#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// The graph on one line: `a = Relu(x); b, c = Split<axis=1>(a, "", w); outputs: c`. Bodies go in
/// braces, and a fused node shows as `[its body](inputs)`. Not yet made safe for printing.
[[nodiscard]] std::string print_graph(const Graph& graph);

/// One node in the same notation.
[[nodiscard]] std::string print_node(const Graph& graph, NodeId id);

/// The names of nodes or values, joined by ", ". One that is omitted or has none shows as `""`.
template <class Ids>
[[nodiscard]] std::string names(const Graph& graph, const Ids& list) {
  std::string text;
  for (bool first = true; const auto id : list) {
    if (!std::exchange(first, false)) text += ", ";
    const bool named = id != none<std::remove_cv_t<decltype(id)>> && !graph.name(id).empty();
    text += named ? graph.name(id) : "\"\"";
  }
  return text;
}

}  // namespace dagcut
