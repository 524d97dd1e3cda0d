#pragma once

#include <cstddef>

/// The sizes past which input is refused. docs/limits.md lists them for users.
namespace dagcut::limits {

/// Nodes, values or operands in one graph, and bytes of its names or payloads: ids are 32 bits.
inline constexpr std::size_t graph_items = 2'000'000'000;

/// Bodies inside bodies. Passes recurse on this depth, and on nothing else.
inline constexpr std::size_t body_depth = 32;

}  // namespace dagcut::limits
