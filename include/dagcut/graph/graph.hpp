#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/graph/data.hpp"

namespace dagcut {

/// An immutable dataflow graph whose nodes are numbered in a topological order.
///
/// Copies are cheap and share everything; any number of threads may read one. Names are labels:
/// they may be empty or repeat, and a writer makes them unique where its format needs that.
/// Every query takes constant time unless it says otherwise. Make one with GraphBuilder.
class Graph {
 public:
  /// The graph with no nodes.
  Graph();
  /// `data` must hold every invariant that GraphBuilder establishes.
  explicit Graph(std::shared_ptr<const GraphData> data) noexcept : data_(std::move(data)) {}

  [[nodiscard]] std::string_view name() const noexcept { return data_->name; }
  /// The format that it was read from, which alone understands its payloads.
  [[nodiscard]] std::string_view format() const noexcept { return data_->format; }
  [[nodiscard]] std::string_view payload() const noexcept { return data_->payload; }

  [[nodiscard]] std::size_t node_count() const noexcept { return data_->ops.size(); }
  [[nodiscard]] std::size_t value_count() const noexcept { return data_->types.size(); }
  [[nodiscard]] auto nodes() const noexcept { return data_->ops.keys(); }
  [[nodiscard]] auto values() const noexcept { return data_->types.keys(); }

  /// What a caller passes, in order. It includes the weights that a caller may override.
  [[nodiscard]] std::span<const ValueId> inputs() const noexcept { return data_->inputs; }
  /// What this graph, as a body, reads from the graph around it.
  [[nodiscard]] std::span<const ValueId> captures() const noexcept { return data_->captures; }
  /// A value may be listed twice, and need not be a node's result.
  [[nodiscard]] std::span<const ValueId> outputs() const noexcept { return data_->outputs; }
  [[nodiscard]] std::span<const OrderEdge> order_edges() const noexcept {
    return data_->order_edges;
  }

  // Nodes

  [[nodiscard]] OpId op_id(NodeId node) const noexcept { return data_->ops[node]; }
  [[nodiscard]] const Operator& op(NodeId node) const noexcept {
    return tables().operators[op_id(node)];
  }
  [[nodiscard]] std::string_view name(NodeId node) const noexcept {
    return std::string_view(data_->node_names[node]);
  }
  [[nodiscard]] std::string_view payload(NodeId node) const noexcept {
    return std::string_view(data_->node_payloads[node]);
  }
  [[nodiscard]] Traits traits(NodeId node) const noexcept { return data_->traits[node]; }
  /// Empty unless the file places the node on a device.
  [[nodiscard]] std::string_view device(NodeId node) const noexcept {
    return tables().devices[data_->devices[node]];
  }
  /// The attributes that the node states.
  [[nodiscard]] const Attributes& attributes(NodeId node) const noexcept {
    return tables().attributes[data_->attributes[node]];
  }
  /// The stated value, else the operator's default, else null.
  [[nodiscard]] const AttributeValue* attribute(NodeId node, std::string_view name) const noexcept;

  /// All that the node reads: its inputs, then the captures of each body in turn.
  [[nodiscard]] std::span<const ValueId> operands(NodeId node) const noexcept {
    return data_->operands[node];
  }
  /// Some may be `omitted`.
  [[nodiscard]] std::span<const ValueId> inputs(NodeId node) const noexcept {
    const auto all = operands(node);
    return traits(node).has_bodies ? all.first(all.size() - capture_count(node)) : all;
  }
  /// Some may have `Origin::omitted`.
  [[nodiscard]] auto outputs(NodeId node) const noexcept {
    return ids(data_->results[node].first, data_->results[node].count);
  }

  /// Logarithmic time. Empty for a fused node.
  [[nodiscard]] std::span<const Body> bodies(NodeId node) const noexcept;
  /// The subgraph that a fused node stands for. Its inputs and outputs match the node's by
  /// position. Cost: O(k log k) for k nodes inside, as a fused node holds a view, not a copy.
  [[nodiscard]] Graph fused_body(NodeId node) const;
  /// The nodes that must run before `node` without passing it a value. Logarithmic time.
  [[nodiscard]] std::span<const OrderEdge> order_edges(NodeId node) const noexcept;

  // Values

  [[nodiscard]] std::string_view name(ValueId value) const noexcept {
    return std::string_view(data_->value_names[value]);
  }
  [[nodiscard]] std::string_view payload(ValueId value) const noexcept {
    return std::string_view(data_->value_payloads[value]);
  }
  [[nodiscard]] TypeId type_id(ValueId value) const noexcept { return data_->types[value]; }
  [[nodiscard]] const Type& type(ValueId value) const noexcept {
    return tables().types[type_id(value)];
  }
  [[nodiscard]] Origin origin(ValueId value) const noexcept { return data_->flags[value].origin; }
  [[nodiscard]] std::optional<NodeId> producer(ValueId value) const noexcept {
    const NodeId node = data_->producers[value];
    return node == none<NodeId> ? std::nullopt : std::optional(node);
  }
  /// A stored weight or a constant node's output, here or in a graph around this one.
  [[nodiscard]] bool is_weight(ValueId value) const noexcept { return data_->flags[value].weight; }
  /// A weight that no caller can override, or computed from such weights alone.
  [[nodiscard]] bool is_constant(ValueId value) const noexcept {
    return data_->flags[value].constant;
  }
  [[nodiscard]] bool is_output(ValueId value) const noexcept {
    return data_->flags[value].graph_output;
  }
  /// A weight's contents; null if the file does not hold them. Logarithmic time.
  [[nodiscard]] const Tensor* tensor(ValueId value) const noexcept;

  /// May list entries that nothing in this graph uses.
  [[nodiscard]] const GraphTables& tables() const noexcept { return *data_->tables; }
  [[nodiscard]] const GraphData& data() const noexcept { return *data_; }

 private:
  [[nodiscard]] std::size_t capture_count(NodeId node) const noexcept;

  std::shared_ptr<const GraphData> data_;
};

/// A graph that a node owns, such as a branch of an If.
struct Body {
  /// Its role in the node, such as "then_branch".
  std::string label{};
  Graph graph{};
};

/// Node sets of one graph with their ports: the insides of the fused nodes that one pass made.
struct Regions {
  Graph source{};
  /// Ascending. If there are no lists, the one region is all of `source`, with its own ports.
  Lists<SubgraphId, NodeId> nodes{};
  Lists<SubgraphId, ValueId> inputs{};
  Lists<SubgraphId, ValueId> outputs{};
};

/// The start of every fused node's domain. The backend's name follows it.
inline constexpr std::string_view fused_domain_prefix = "dagcut.";

/// The name with its domain: "com.microsoft.Gelu". The standard domain is "ai.onnx".
[[nodiscard]] std::string qualified_name(const Operator& op);

/// What a user calls a node: its name, else its first output's, else "#" and its id.
[[nodiscard]] std::string label(const Graph& graph, NodeId node);

/// For messages: `node 'head/top_k' (TopK)`. Safe to print.
[[nodiscard]] std::string describe(const Graph& graph, NodeId node);

}  // namespace dagcut
