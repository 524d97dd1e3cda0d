#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "dagcut/graph/type_inference.hpp"
#include "dagcut/runtime/executable.hpp"

// From a subgraph with open shapes to one whose every shape is known.

namespace dagcut {

/// A weight whose contents the subgraph has, and no caller can override.
[[nodiscard]] inline bool is_held(const Graph& graph, ValueId value) {
  return graph.is_constant(value) && graph.tensor(value) != nullptr;
}

/// Whether `fix_shapes` has nothing to find out about it: neither its shape nor its elements.
[[nodiscard]] bool is_settled(const Graph& graph, ValueId value);

[[nodiscard]] Type type_of(const Buffer& buffer);

/// Appends what tells this buffer's type from every other.
void append_type(std::string& key, const Buffer& buffer);

/// What is known of an argument: its type, or its very value.
using Given = std::variant<Type, Tensor>;

/// `subgraph` as a graph of its own. Its held inputs become weights, and the others become what
/// `arguments` say, in order. The types of results stay only if the arguments had those types.
[[nodiscard]] Graph with_arguments(const Graph& subgraph, std::span<const Given> arguments);

/// Infers the shapes of a bound graph, and folds its arithmetic on shapes into constants.
/// Throws Error, naming a node, if some shape stays open.
[[nodiscard]] Graph fix_shapes(const Graph& bound, const std::vector<TypeRule>& rules);

}  // namespace dagcut
