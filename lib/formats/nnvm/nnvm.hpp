#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dagcut/archive/json.hpp"
#include "dagcut/archive/json_writer.hpp"
#include "dagcut/graph/builder.hpp"

// NNVM's graph JSON, which MXNet's symbols and TVM's executor graphs both are.
//
// Variables are inputs or weights. In a sorted file, value ids are NNVM's entry ids.
// Payloads are JSON objects, and are empty where all is as MXNet 1.x writes it:
//   graph     rest (other keys), no_row_ptr, short_entries, head_versions
//   node      rest, groups (which key held each attribute), spellings, versions, control_ranks
//   variable  rest

namespace dagcut::nnvm {

/// The operator of a fused node in a file, and the attribute that tells dagcut's from MXNet's own.
inline constexpr std::string_view cached_op = "_CachedOp";
inline constexpr std::string_view backend_key = "__dagcut_backend__";
/// Marks a `_CachedOp` that passes on its first input once its second is there, and starts its
/// name.
inline constexpr std::string_view waiting_key = "__dagcut_waiting__";
/// MXNet builds the operator from this attribute, and infers shapes from the same in "subgraphs".
inline constexpr std::string_view subgraph_key = "subgraph";
/// A fused node's own attributes get this and "__" around their names, so that MXNet skips them.
inline constexpr std::string_view hidden_prefix = "__dagcut_attr_";

/// Throws Error, naming the place. If `must_be_sorted`, a node may read earlier ones only.
[[nodiscard]] Graph read(Json root, std::string_view format, bool must_be_sorted);

/// `graph` has no fused nodes. Throws Error for what the format cannot hold.
[[nodiscard]] std::string write(const Graph& graph,
                                JsonWriter::Style style = JsonWriter::Style::lines);

/// The typed value of an attribute: `True`, `3`, `1e-05`, `(3, 3)`, or else the text itself.
[[nodiscard]] AttributeValue parse_attribute(std::string_view text);
/// The same, but `1` and `0` are booleans too if MXNet's attribute of that name is one.
[[nodiscard]] AttributeValue parse_attribute(std::string_view name, std::string_view text);
/// As Python prints it. Throws Error for a tensor.
[[nodiscard]] std::string spell(const AttributeValue& value);

/// Whether the operator updates the running statistics that it takes at `position`.
[[nodiscard]] bool updates_statistics(std::string_view op, std::size_t position);

/// A copy of a graph in which every id stays as it is. The changes may intern into the builder.
[[nodiscard]] Graph relabel(
    const Graph& graph, std::string payload,
    const std::function<void(GraphBuilder&, ValueId, ValueSpec&)>& change_value,
    const std::function<void(GraphBuilder&, NodeId, NodeSpec&)>& change_node = {});

/// Goes through a graph in the order of its file: variables lie among the nodes as their ids say.
void for_each_entry(const Graph& graph, const std::function<void(ValueId)>& variable,
                    const std::function<void(NodeId)>& node);

}  // namespace dagcut::nnvm
