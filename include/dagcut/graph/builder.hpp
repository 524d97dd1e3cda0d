#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// A value to add. The builder copies what it needs before the call returns.
struct ValueSpec {
  std::string_view name{};
  TypeId type = TypeId::unknown;
  std::string_view payload{};
  /// The contents of a weight or of a constant node's output, if the file holds them.
  const Tensor* tensor = nullptr;
  /// For a node's optional output that is left out.
  bool omitted = false;
};

/// A node to add. The builder copies what it needs before the call returns.
struct NodeSpec {
  OpId op{};
  std::string_view name{};
  /// The inputs, then the value for each capture of each body in turn.
  std::span<const ValueId> operands{};
  std::span<const ValueSpec> outputs{};
  AttributesId attributes = AttributesId::empty;
  DeviceId device = DeviceId::unspecified;
  Traits traits{};
  std::string_view payload{};
  std::span<const Body> bodies{};
};

/// Makes a Graph. A node can only read values added before it, so no cycle can be built; readers
/// of unsorted files call `topological_order` first.
///
/// Adding takes amortised time linear in what is added. Bad ids and exceeded limits throw Error.
class GraphBuilder {
 public:
  GraphBuilder();
  /// Starts empty, but with the format and tables of `base`, whose ids for operators, types,
  /// attributes and devices stay valid. The tables are copied only if something is interned.
  explicit GraphBuilder(const Graph& base);
  GraphBuilder(GraphBuilder&&) noexcept;
  GraphBuilder& operator=(GraphBuilder&&) noexcept;
  ~GraphBuilder();

  void set_name(std::string name);
  void set_format(std::string format);
  void set_payload(std::string payload);
  void reserve(std::size_t nodes, std::size_t values, std::size_t operands);

  [[nodiscard]] OpId intern(const Operator& op);
  [[nodiscard]] TypeId intern(const Type& type);
  [[nodiscard]] AttributesId intern(const Attributes& attributes);
  [[nodiscard]] DeviceId intern_device(std::string_view device);

  ValueId add_input(const ValueSpec& value);
  ValueId add_weight(const ValueSpec& value);
  /// Lists a weight among the inputs. It is then a default, and no longer constant.
  /// Call this before any node reads it.
  void make_overridable(ValueId weight);
  /// Adds an input or a capture that stands for `value` of another graph, such as the one that
  /// owns this body. It takes over the name, the type and what is known of the contents.
  ValueId add_bound(Origin origin, const Graph& outer, ValueId value);

  NodeId add_node(const NodeSpec& node);
  /// Adds a node that stands for `body`, whose inputs and outputs match its own by position.
  NodeId add_fused_node(const NodeSpec& node, Graph body);
  /// The same for one of `regions`, which is shared and not copied.
  NodeId add_fused_node(const NodeSpec& node, const std::shared_ptr<const Regions>& regions,
                        SubgraphId region);

  /// `edge.from` must have been added before `edge.to`. Repeats are dropped. Nodes with side
  /// effects are ordered without this.
  void add_order_edge(OrderEdge edge);
  void add_output(ValueId value);

  // Copying from other graphs

  /// `value` of `from`, ready to be added here. It borrows from `from`.
  [[nodiscard]] ValueSpec spec_of(const Graph& from, ValueId value);
  /// `node` of `from`, ready to be added here once its operands are set.
  /// It borrows from `from`, and its outputs last until the next call.
  [[nodiscard]] NodeSpec spec_of(const Graph& from, NodeId node);
  /// Adds `spec`, made from `node` of `from`. A fused node stays fused.
  NodeId add_copy(const Graph& from, NodeId node, const NodeSpec& spec);
  /// Adds a value of `from` that no node produces, with its origin and flags.
  /// It joins no list of inputs or captures: see `list_as_in`.
  ValueId add_copy(const Graph& from, ValueId value);
  /// Lists copies as inputs and captures in the order in which `from` lists their originals.
  void list_as_in(const Graph& from, const IdMap<ValueId, ValueId>& copies);

  /// What has been added so far, order edges aside. Adding invalidates what its queries returned.
  [[nodiscard]] const Graph& graph() const noexcept { return view_; }

  [[nodiscard]] Graph finish() &&;

 private:
  class Interner;

  Interner& interner();
  [[nodiscard]] bool shares_ids_with(const Graph& other) const noexcept;
  ValueId add_value(const ValueSpec& value, NodeId producer, ValueFlags flags);
  void check(const NodeSpec& node) const;
  void nest(std::uint32_t depth);

  std::shared_ptr<GraphData> data_;
  Graph view_;
  std::shared_ptr<const GraphTables> base_tables_;
  std::unique_ptr<Interner> interner_;
  std::vector<ValueSpec> output_specs_;
  NodeId last_effect_ = none<NodeId>;
};

}  // namespace dagcut
