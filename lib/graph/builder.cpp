#include "dagcut/graph/builder.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "graph/hash.hpp"

namespace dagcut {
namespace {

/// Tensors hash by type alone, so sets that hold one would collide. They are rarely equal anyway.
bool is_worth_sharing(const Attributes& attributes) {
  return std::ranges::none_of(attributes, [](const Attribute& attribute) {
    return std::holds_alternative<Tensor>(attribute.value);
  });
}
bool is_worth_sharing(const auto& /*entry*/) { return true; }

/// Finds the entries of one table by content.
template <Id I, class T>
class TableIndex {
 public:
  explicit TableIndex(IdMap<I, T>& table) : table_(&table) {}

  I intern(const T& entry) {
    for (; indexed_ < table_->size(); ++indexed_) {
      const T& known = (*table_)[id_at<I>(indexed_)];
      if (is_worth_sharing(known)) by_hash_.emplace(ContentHash{}(known), id_at<I>(indexed_));
    }
    for (auto [match, end] = by_hash_.equal_range(ContentHash{}(entry)); match != end; ++match) {
      if ((*table_)[match->second] == entry) return match->second;
    }
    return table_->add(entry);
  }

 private:
  IdMap<I, T>* table_;
  std::unordered_multimap<std::uint64_t, I> by_hash_;
  std::size_t indexed_ = 0;
};

void require(bool holds, std::string_view node, std::string_view fault) {
  if (!holds) [[unlikely]] {
    throw Error(fmt::format("cannot add {}: {}", in_quotes(node), fault));
  }
}

void require_room(std::size_t items) {
  if (items > limits::graph_items) [[unlikely]] {
    throw Error(fmt::format("the graph has more than {} nodes, values, operands or bytes of names",
                            with_commas(limits::graph_items)));
  }
}

/// An Array's own `insert` copies one byte at a time, as its allocator is not the standard one.
void append(Array<char>& bytes, std::string_view text) {
  const std::size_t used = bytes.size();
  if (used + text.size() > bytes.capacity()) {
    Array<char> larger;
    larger.reserve(std::max(2 * (used + text.size()), 64UZ));
    append(larger, {bytes.data(), used});
    append(larger, text);
    bytes.swap(larger);
    return;
  }
  bytes.resize(used + text.size());
  text.copy(bytes.data() + used, text.size());
}

template <Id I>
void add_text(Lists<I, char>& pool, std::string_view text) {
  if (!text.empty()) {
    require_room(pool.items.size() + text.size());
    append(pool.items, text);
  }
  pool.close();
}

}  // namespace

class GraphBuilder::Interner {
 public:
  explicit Interner(const GraphTables& base) : tables(std::make_shared<GraphTables>(base)) {}

  std::shared_ptr<GraphTables> tables;
  TableIndex<OpId, Operator> operators{tables->operators};
  TableIndex<TypeId, Type> types{tables->types};
  TableIndex<AttributesId, Attributes> attributes{tables->attributes};
  TableIndex<DeviceId, std::string> devices{tables->devices};
};

GraphBuilder::GraphBuilder() : GraphBuilder(Graph{}) {}

GraphBuilder::GraphBuilder(const Graph& base)
    : data_(std::make_shared<GraphData>()), view_(data_), base_tables_(base.data().tables) {
  data_->format = base.format();
  data_->tables = base_tables_;
}

GraphBuilder::GraphBuilder(GraphBuilder&&) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&&) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

void GraphBuilder::set_name(std::string name) { data_->name = std::move(name); }
void GraphBuilder::set_format(std::string format) { data_->format = std::move(format); }
void GraphBuilder::set_payload(std::string payload) { data_->payload = std::move(payload); }

void GraphBuilder::reserve(std::size_t nodes, std::size_t values, std::size_t operands) {
  const auto reserve_all = [](std::size_t size, auto&... arrays) { (arrays.reserve(size), ...); };
  GraphData& data = *data_;
  reserve_all(nodes + 1, data.ops, data.attributes, data.devices, data.traits, data.results,
              data.operands.starts, data.node_names.starts, data.node_payloads.starts);
  reserve_all(values + 1, data.producers, data.types, data.flags, data.value_names.starts,
              data.value_payloads.starts);
  data.operands.items.reserve(operands);
}

GraphBuilder::Interner& GraphBuilder::interner() {
  if (!interner_) {
    interner_ = std::make_unique<Interner>(*base_tables_);
    data_->tables = interner_->tables;
  }
  return *interner_;
}

OpId GraphBuilder::intern(const Operator& op) { return interner().operators.intern(op); }

TypeId GraphBuilder::intern(const Type& type) { return interner().types.intern(type); }

AttributesId GraphBuilder::intern(const Attributes& attributes) {
  return attributes.empty() ? AttributesId::empty : interner().attributes.intern(attributes);
}

DeviceId GraphBuilder::intern_device(std::string_view device) {
  return device.empty() ? DeviceId::unspecified : interner().devices.intern(std::string(device));
}

ValueId GraphBuilder::add_value(const ValueSpec& value, NodeId producer, ValueFlags flags) {
  GraphData& data = *data_;
  require(data.tables->types.has(value.type), value.name, "its type was not interned here");
  require_room(data.types.size() + 1);
  add_text(data.value_names, value.name);
  add_text(data.value_payloads, value.payload);
  data.producers.push_back(producer);
  data.flags.push_back(flags);
  const ValueId id = data.types.add(value.type);
  if (flags.weight && value.tensor != nullptr) {
    data.tensor_owners.push_back(id);
    data.tensors.push_back(*value.tensor);
  }
  return id;
}

ValueId GraphBuilder::add_input(const ValueSpec& value) {
  return data_->inputs.emplace_back(add_value(value, none<NodeId>, {.origin = Origin::input}));
}

ValueId GraphBuilder::add_weight(const ValueSpec& value) {
  return add_value(value, none<NodeId>,
                   {.origin = Origin::weight, .weight = true, .constant = true});
}

void GraphBuilder::make_overridable(ValueId weight) {
  require(data_->flags.has(weight) && view_.origin(weight) == Origin::weight, "an input",
          "it is not a weight of this graph");
  data_->flags[weight].constant = false;
  data_->inputs.push_back(weight);
}

ValueId GraphBuilder::add_bound(Origin origin, const Graph& outer, ValueId value) {
  require(origin == Origin::input || origin == Origin::capture, outer.name(value),
          "only inputs and captures are bound from outside");
  ValueSpec spec = spec_of(outer, value);
  spec.payload = {};
  const ValueId id = add_value(
      spec, none<NodeId>,
      {.origin = origin, .weight = outer.is_weight(value), .constant = outer.is_constant(value)});
  return (origin == Origin::input ? data_->inputs : data_->captures).emplace_back(id);
}

void GraphBuilder::check(const NodeSpec& node) const {
  const GraphTables& tables = *data_->tables;
  require(tables.operators.has(node.op) && tables.attributes.has(node.attributes) &&
              tables.devices.has(node.device),
          node.name, "its operator, attributes or device were not interned here");
  for (const ValueId value : node.operands) {
    require(value == omitted || (data_->flags.has(value) && view_.origin(value) != Origin::omitted),
            node.name, "it reads a value that this graph does not have yet");
  }
  std::size_t captures = 0;
  for (const Body& body : node.bodies) captures += body.graph.captures().size();
  require(captures <= node.operands.size() &&
              !std::ranges::contains(node.operands.last(captures), omitted),
          node.name, "it lacks a value that one of its bodies captures");
  require(!node.traits.constant || node.operands.empty(), node.name, "a constant has no inputs");
  require(!node.traits.projection || (!node.operands.empty() && node.operands[0] != omitted),
          node.name, "a projection needs a tuple to read");
  require_room(
      std::max(data_->ops.size() + 1, data_->operands.items.size() + node.operands.size()));
}

void GraphBuilder::nest(std::uint32_t depth) {
  if (depth > limits::body_depth) {
    throw Error(fmt::format("bodies are nested more than {} deep", limits::body_depth));
  }
  data_->depth = std::max(data_->depth, depth);
}

NodeId GraphBuilder::add_node(const NodeSpec& node) {
  check(node);
  GraphData& data = *data_;
  const auto id = id_at<NodeId>(data.ops.size());
  Traits traits = node.traits;
  traits.has_bodies = !node.bodies.empty();
  traits.fused = false;
  for (const Body& body : node.bodies) {
    nest(body.graph.data().depth + 1);
    data.body_owners.push_back(id);
    data.bodies.push_back(body);
    for (const Traits inner : body.graph.data().traits) {
      traits.side_effect |= inner.side_effect;
      traits.random |= inner.random;
    }
  }
  const bool constant =
      traits.constant || (!traits.side_effect && !traits.random && !node.operands.empty() &&
                          std::ranges::all_of(node.operands, [&](ValueId value) {
                            return value == omitted || data.flags[value].constant;
                          }));

  data.ops.push_back(node.op);
  data.attributes.push_back(node.attributes);
  data.devices.push_back(node.device);
  data.traits.push_back(traits);
  data.operands.add(node.operands);
  add_text(data.node_names, node.name);
  add_text(data.node_payloads, node.payload);
  data.results.push_back({.first = id_at<ValueId>(data.types.size()),
                          .count = static_cast<std::uint32_t>(node.outputs.size())});
  for (const ValueSpec& output : node.outputs) {
    add_value(output, id,
              {.origin = output.omitted ? Origin::omitted : Origin::result,
               .weight = traits.constant,
               .constant = constant});
  }
  if (traits.side_effect) {
    if (last_effect_ != none<NodeId>) add_order_edge({last_effect_, id, OrderEdge::Kind::effect});
    last_effect_ = id;
  }
  return id;
}

NodeId GraphBuilder::add_fused_node(const NodeSpec& node, Graph body) {
  return add_fused_node(node, std::make_shared<Regions>(std::move(body)), SubgraphId{});
}

NodeId GraphBuilder::add_fused_node(const NodeSpec& node,
                                    const std::shared_ptr<const Regions>& regions,
                                    SubgraphId region) {
  const bool whole = regions->nodes.empty();
  const Graph& source = regions->source;
  require(whole || index_of(region) < regions->nodes.size(), node.name, "there is no such region");
  require(node.bodies.empty() && (!whole || source.captures().empty()) &&
              node.operands.size() == (whole ? source.inputs() : regions->inputs[region]).size() &&
              node.outputs.size() == (whole ? source.outputs() : regions->outputs[region]).size(),
          node.name, "its inputs and outputs do not match those of its subgraph");

  NodeSpec fused = node;
  std::uint32_t depth = whole ? source.data().depth : 0;
  const auto inherit = [&](NodeId inner) {
    fused.traits.side_effect |= source.traits(inner).side_effect;
    fused.traits.random |= source.traits(inner).random;
    for (const Body& body : source.bodies(inner)) {
      depth = std::max(depth, body.graph.data().depth + 1);
    }
  };
  if (whole) {
    std::ranges::for_each(source.nodes(), inherit);
  } else {
    std::ranges::for_each(regions->nodes[region], inherit);
  }
  nest(depth + 1);

  const NodeId id = add_node(fused);
  data_->traits[id].fused = true;
  if (data_->regions.empty() || data_->regions.back() != regions) data_->regions.push_back(regions);
  data_->fused.emplace_back(id, static_cast<std::uint32_t>(data_->regions.size() - 1), region);
  return id;
}

void GraphBuilder::add_order_edge(OrderEdge edge) {
  require(edge.from < edge.to && data_->ops.has(edge.to), "an order edge",
          "it must lead from an earlier node to a later one");
  data_->order_edges.push_back(edge);
}

void GraphBuilder::add_output(ValueId value) {
  require(data_->flags.has(value) && view_.origin(value) != Origin::omitted, "an output",
          "this graph has no such value");
  data_->flags[value].graph_output = true;
  data_->outputs.push_back(value);
}

bool GraphBuilder::shares_ids_with(const Graph& other) const noexcept {
  return other.data().tables == base_tables_;
}

ValueSpec GraphBuilder::spec_of(const Graph& from, ValueId value) {
  return {.name = from.name(value),
          .type = shares_ids_with(from) ? from.type_id(value) : intern(from.type(value)),
          .payload = from.payload(value),
          .tensor = from.is_weight(value) ? from.tensor(value) : nullptr,
          .omitted = from.origin(value) == Origin::omitted};
}

NodeSpec GraphBuilder::spec_of(const Graph& from, NodeId node) {
  output_specs_.clear();
  for (const ValueId value : from.outputs(node)) output_specs_.push_back(spec_of(from, value));
  const bool shared = shares_ids_with(from);
  return {.op = shared ? from.op_id(node) : intern(from.op(node)),
          .name = from.name(node),
          .outputs = output_specs_,
          .attributes = shared ? from.data().attributes[node] : intern(from.attributes(node)),
          .device = shared ? from.data().devices[node] : intern_device(from.device(node)),
          .traits = from.traits(node),
          .payload = from.payload(node),
          .bodies = from.bodies(node)};
}

NodeId GraphBuilder::add_copy(const Graph& from, NodeId node, const NodeSpec& spec) {
  if (!from.traits(node).fused) return add_node(spec);
  const auto& fused = *std::ranges::lower_bound(from.data().fused, node, {}, &FusedRegion::node);
  return add_fused_node(spec, from.data().regions[fused.source], fused.region);
}

ValueId GraphBuilder::add_copy(const Graph& from, ValueId value) {
  ValueFlags flags = from.data().flags[value];
  flags.graph_output = false;
  return add_value(spec_of(from, value), none<NodeId>, flags);
}

void GraphBuilder::list_as_in(const Graph& from, const IdMap<ValueId, ValueId>& copies) {
  for (const ValueId value : from.inputs()) data_->inputs.push_back(copies[value]);
  for (const ValueId value : from.captures()) {
    const bool was_copied = index_of(copies[value]) < view_.value_count();
    if (was_copied) data_->captures.push_back(copies[value]);
  }
}

Graph GraphBuilder::finish() && {
  auto& edges = data_->order_edges;
  // Of two edges between the same nodes the stated one stays, so that it is written back.
  std::ranges::sort(edges, {}, [](const OrderEdge& e) { return std::tuple(e.to, e.from, e.kind); });
  const auto repeats =
      std::ranges::unique(edges, {}, [](const OrderEdge& e) { return std::pair(e.to, e.from); });
  edges.erase(repeats.begin(), repeats.end());
  return std::move(view_);
}

}  // namespace dagcut
