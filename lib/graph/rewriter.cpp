#include "dagcut/graph/rewriter.hpp"

#include <utility>

namespace dagcut {
namespace {

/// No builder accepts this id, so reading a value that was never mapped is an error.
constexpr ValueId unmapped{index_of(omitted) - 1};

}  // namespace

Rewriter::Rewriter(const Graph& source, const std::function<bool(ValueId)>& drop)
    : source_(source),
      builder_(source),
      values_(source.value_count(), unmapped),
      nodes_(source.node_count(), none<NodeId>) {
  builder_.set_name(std::string(source.name()));
  builder_.set_payload(std::string(source.payload()));
  builder_.reserve(source.node_count(), source.value_count(), source.data().operands.items.size());
  for (const ValueId value : source.values()) {
    if (source.producer(value)) continue;
    if (drop && source.origin(value) != Origin::input && drop(value)) continue;
    values_[value] = builder_.add_copy(source, value);
  }
  builder_.list_as_in(source, values_);
}

NodeSpec Rewriter::spec_of(NodeId node) {
  operands_.clear();
  for (const ValueId value : source_.operands(node)) operands_.push_back((*this)[value]);
  NodeSpec spec = builder_.spec_of(source_, node);
  spec.operands = operands_;
  return spec;
}

NodeId Rewriter::copy(NodeId node, const NodeSpec& spec) {
  const NodeId copy = builder_.add_copy(source_, node, spec);
  map(node, copy);
  for (const auto [old_value, new_value] :
       std::views::zip(source_.outputs(node), builder_.graph().outputs(copy))) {
    map(old_value, new_value);
  }
  return copy;
}

Graph Rewriter::finish() && {
  for (const OrderEdge edge : source_.order_edges()) {
    const NodeId from = nodes_[edge.from];
    const NodeId to = nodes_[edge.to];
    if (from != to && from != none<NodeId> && to != none<NodeId>) {
      builder_.add_order_edge({from, to, edge.kind});
    }
  }
  for (const ValueId value : source_.outputs()) builder_.add_output(values_[value]);
  return std::move(builder_).finish();
}

}  // namespace dagcut
