#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dagcut/graph/attributes.hpp"
#include "dagcut/graph/ids.hpp"
#include "dagcut/graph/tensor.hpp"
#include "dagcut/graph/type.hpp"

// The arrays behind a Graph. Only Graph, its builder and archives need to know them.

namespace dagcut {

struct Operator {
  std::string name{};
  /// Empty for a format's standard operators.
  std::string domain{};
  /// The version of the domain that the graph uses; 0 where the format has none.
  std::int64_t version = 0;
  /// Tells apart functions of one name.
  std::string overload{};
  /// The values of the attributes that a node leaves out.
  Attributes defaults{};

  friend bool operator==(const Operator&, const Operator&) = default;
};

/// All that partitioning knows of what a node does. Readers set these.
struct Traits {
  /// Its outputs are weights. It has no inputs, and is never counted or offloaded.
  bool constant : 1 = false;
  /// It keeps its place among all nodes with this trait.
  bool side_effect : 1 = false;
  /// Equal inputs may give different results, so its results are never constant.
  bool random : 1 = false;
  /// Its bodies may be partitioned: it is standard control flow, not a custom operator.
  bool open_bodies : 1 = false;
  /// It picks one element of its first input, a tuple, and goes wherever that is produced.
  bool projection : 1 = false;
  /// A backend put it in the place of a subgraph, so it is no longer the host's work.
  bool offloaded : 1 = false;
  /// It owns bodies. The builder sets this one.
  bool has_bodies : 1 = false;
  /// It stands for a subgraph. The builder sets this one.
  bool fused : 1 = false;

  friend bool operator==(const Traits&, const Traits&) = default;
};

/// Where a value comes from.
enum class Origin : std::uint8_t {
  result,   ///< A node produces it.
  input,    ///< The caller passes it.
  weight,   ///< The model stores it.
  capture,  ///< A body reads it from the graph around it.
  omitted,  ///< An optional output that is left out. It only holds a position.
};

struct ValueFlags {
  Origin origin = Origin::result;
  /// It is a stored weight or a constant node's output, or is bound to one from outside.
  bool weight = false;
  /// It is the same on every run: a weight that no caller can override, or computed from such.
  bool constant = false;
  bool graph_output = false;

  friend bool operator==(const ValueFlags&, const ValueFlags&) = default;
};

/// What nodes and values refer to by id. Graphs derived from one another share these.
struct GraphTables {
  IdMap<OpId, Operator> operators;
  IdMap<TypeId, Type> types{Type{}};
  IdMap<AttributesId, Attributes> attributes{Attributes{}};
  IdMap<DeviceId, std::string> devices{std::string{}};
};

struct OutputRange {
  ValueId first{};
  std::uint32_t count = 0;
};

struct Body;
struct Regions;

/// What a fused node stands for: one of the regions that a pass cut from a graph.
struct FusedRegion {
  NodeId node{};
  /// An index into `GraphData::regions`.
  std::uint32_t source = 0;
  SubgraphId region{};
};

struct GraphData {
  std::string name;
  /// The name of the format that understands the payloads; empty if there is none.
  std::string format;
  std::string payload;
  std::shared_ptr<const GraphTables> tables;

  IdMap<NodeId, OpId> ops;
  IdMap<NodeId, AttributesId> attributes;
  IdMap<NodeId, DeviceId> devices;
  IdMap<NodeId, Traits> traits;
  /// Each node's inputs, then the values that its bodies capture.
  Lists<NodeId, ValueId> operands;
  IdMap<NodeId, OutputRange> results;
  Lists<NodeId, char> node_names;
  Lists<NodeId, char> node_payloads;

  IdMap<ValueId, NodeId> producers;
  IdMap<ValueId, TypeId> types;
  IdMap<ValueId, ValueFlags> flags;
  Lists<ValueId, char> value_names;
  Lists<ValueId, char> value_payloads;

  Array<ValueId> inputs;
  Array<ValueId> captures;
  Array<ValueId> outputs;

  // What few nodes or values have. Each is sorted by its owner.
  std::vector<ValueId> tensor_owners;
  std::vector<Tensor> tensors;
  std::vector<NodeId> body_owners;
  std::vector<Body> bodies;
  Array<FusedRegion> fused;
  std::vector<std::shared_ptr<const Regions>> regions;
  /// Sorted by `to`, then `from`.
  Array<OrderEdge> order_edges;

  /// How deep bodies nest in this graph: 0 if it has none.
  std::uint32_t depth = 0;
};

}  // namespace dagcut
