#pragma once

#include <cstddef>

/// The sizes past which input is refused. docs/limits.md lists them for users.
namespace dagcut::limits {

/// Nodes, values or operands in one graph, and bytes of its names or payloads: ids are 32 bits.
inline constexpr std::size_t graph_items = 2'000'000'000;

/// Bodies inside bodies. Passes recurse on this depth, and on nothing else.
inline constexpr std::size_t body_depth = 32;

/// Arrays and objects inside one another in a JSON file, and references in a row in an archive.
inline constexpr std::size_t archive_depth = 1024;

/// Nodes, values and operands that a dagcut file may stand for beyond its size in bytes, by using
/// one body many times.
inline constexpr std::size_t shared_body_items = 20'000'000;

}  // namespace dagcut::limits
