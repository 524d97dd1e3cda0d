#include "dagcut/graph/graph.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dagcut/graph/extract.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

std::shared_ptr<const GraphData> no_data() {
  static const auto empty = [] {
    auto data = std::make_shared<GraphData>();
    data->tables = std::make_shared<GraphTables>();
    return data;
  }();
  return empty;
}

}  // namespace

Graph::Graph() : data_(no_data()) {}

const AttributeValue* Graph::attribute(NodeId node, std::string_view name) const noexcept {
  const AttributeValue* stated = attributes(node).find(name);
  return stated != nullptr ? stated : op(node).defaults.find(name);
}

std::span<const Body> Graph::bodies(NodeId node) const noexcept {
  if (!traits(node).has_bodies) return {};
  const auto owned = std::ranges::equal_range(data_->body_owners, node);
  return {data_->bodies.begin() + (owned.begin() - data_->body_owners.begin()), owned.size()};
}

std::size_t Graph::capture_count(NodeId node) const noexcept {
  std::size_t count = 0;
  for (const Body& body : bodies(node)) count += body.graph.captures().size();
  return count;
}

Graph Graph::fused_body(NodeId node) const {
  if (!traits(node).fused) throw Error(describe(*this, node) + " is not a fused node");
  const FusedRegion& fused = *std::ranges::lower_bound(data_->fused, node, {}, &FusedRegion::node);
  const Regions& regions = *data_->regions[fused.source];
  if (regions.nodes.empty()) return regions.source;
  return extract(regions.source, {.nodes = regions.nodes[fused.region],
                                  .inputs = regions.inputs[fused.region],
                                  .outputs = regions.outputs[fused.region]});
}

std::span<const OrderEdge> Graph::order_edges(NodeId node) const noexcept {
  return std::ranges::equal_range(data_->order_edges, node, {}, &OrderEdge::to);
}

const Tensor* Graph::tensor(ValueId value) const noexcept {
  if (!is_weight(value)) return nullptr;
  const auto& owners = data_->tensor_owners;
  const auto found = std::ranges::lower_bound(owners, value);
  if (found == owners.end() || *found != value) return nullptr;
  return data_->tensors.data() + (found - owners.begin());
}

std::string qualified_name(const Operator& op) {
  return (op.domain.empty() ? "ai.onnx" : op.domain) + '.' + op.name;
}

std::string label(const Graph& graph, NodeId node) {
  if (!graph.name(node).empty()) return std::string(graph.name(node));
  for (const ValueId value : graph.outputs(node)) {
    if (!graph.name(value).empty()) return std::string(graph.name(value));
  }
  return fmt::format("#{}", index_of(node));
}

std::string describe(const Graph& graph, NodeId node) {
  return fmt::format("node {} ({})", in_quotes(label(graph, node)), printable(graph.op(node).name));
}

}  // namespace dagcut
