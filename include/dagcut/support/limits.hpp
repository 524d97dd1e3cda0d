#pragma once

#include <cstddef>

/// The sizes past which input is refused. docs/limits.md lists them for users.
namespace dagcut::limits {

/// Nodes, values or operands in one graph, and bytes of its names or payloads: ids are 32 bits.
inline constexpr std::size_t graph_items = 2'000'000'000;

/// Bodies inside bodies. Passes recurse on this depth, and on nothing else.
inline constexpr std::size_t body_depth = 32;

/// An ONNX file without its external weights, and a JSON file: all that protobuf and simdjson take.
inline constexpr std::size_t onnx_file_bytes = 2'147'483'647;
inline constexpr std::size_t json_file_bytes = 4'294'967'295;

/// Arrays and objects inside one another in a JSON file, and references in a row in an archive.
inline constexpr std::size_t archive_depth = 1024;

/// Nodes, values and operands that a dagcut file may stand for beyond its size in bytes, by using
/// one body many times.
inline constexpr std::size_t shared_body_items = 20'000'000;

/// Steps in one pattern, those of them that are optional, and operands of one step.
inline constexpr std::size_t pattern_steps = 64;
inline constexpr std::size_t optional_steps = 8;
inline constexpr std::size_t pattern_operands = 64;

/// Nodes tried in the search for a match of one pattern that ends at one node.
inline constexpr std::size_t match_attempts = 1'000'000;

/// Bytes, dots and patterns in a backend file, and tables or lists inside one another.
inline constexpr std::size_t backend_file_bytes = 1'000'000;
inline constexpr std::size_t backend_file_dots = 10'000;
inline constexpr std::size_t backend_file_depth = 32;
inline constexpr std::size_t backend_file_patterns = 1'000;

/// An MXNet or TVM graph only counts its values. It may claim this many for each node, and the
/// spare ones on top.
inline constexpr std::size_t outputs_per_node = 4;
inline constexpr std::size_t spare_outputs = 100'000;

/// Datasets above one another in a MindSpore pipeline. Each takes two levels of JSON.
inline constexpr std::size_t pipeline_depth = 500;

/// What the calls to a model's own functions may expand to, in nodes and in bytes.
inline constexpr std::size_t function_nodes = 5'000'000;
inline constexpr std::size_t function_bytes = 2'000'000'000;

/// Calls inside functions inside calls.
inline constexpr std::size_t function_depth = 64;

/// Functions in one ONNX model. The onnx library refuses more.
inline constexpr std::size_t onnx_functions = 10'000;

/// ONNX's shape inference skips a node with an input past these; it refuses nothing. Dimensions,
/// sequences or optionals inside one another, and the length of a dimension's name.
inline constexpr std::size_t inferred_rank = 256;
inline constexpr std::size_t inferred_nesting = 16;
inline constexpr std::size_t inferred_symbol_bytes = 4'096;

/// How far advice searches; it refuses nothing. Inlined functions tried, and trials of operators
/// in combination: as many as fit in this many nodes, but at least a sixteenth of the most.
inline constexpr std::size_t advised_functions = 32;
inline constexpr std::size_t combination_trials = 256;
inline constexpr std::size_t combination_nodes = 1'500'000;

}  // namespace dagcut::limits
