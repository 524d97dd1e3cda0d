#include "partition/grouping/capacity.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/text.hpp"

#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

/// The size that spreads `nodes` evenly over as few pieces as hold them.
std::size_t even_share(std::size_t nodes, std::optional<std::size_t> most) {
  const auto divide_up = [](std::size_t a, std::size_t b) { return (a - 1) / b + 1; };
  return most ? divide_up(nodes, divide_up(nodes, *most)) : nodes;
}

}  // namespace

Load::Load(const Mirror& mirror, const ValueCosts& costs, const Limits& limits)
    : mirror_(mirror),
      costs_(costs),
      limits_(limits),
      counted_in_(limits.max_weight_bytes ? mirror.value_count() : 0) {}

void Load::clear() noexcept {
  ++generation_;
  nodes_ = weight_bytes_ = 0;
}

void Load::add(std::span<const NodeId> nodes) {
  nodes_ += nodes.size();
  if (!limits_.max_weight_bytes) return;
  const auto weigh = [&](std::uint64_t bytes) {
    weight_bytes_ = std::max(weight_bytes_, weight_bytes_ + bytes);
  };
  for (const NodeId node : nodes) {
    if (const auto inner = costs_.inner_weights.find(node); inner != costs_.inner_weights.end())
      weigh(inner->second);
    for (const ValueId value : mirror_.operands(node)) {
      if (value == omitted || !costs_[value].weight) continue;
      if (std::exchange(counted_in_[value], generation_) == generation_) continue;
      weigh(costs_[value].bytes);
    }
  }
}

bool Load::fits() const noexcept {
  return nodes_ <= limits_.max_nodes.value_or(nodes_) &&
         weight_bytes_ <= limits_.max_weight_bytes.value_or(weight_bytes_);
}

Reason Load::excess() const {
  if (nodes_ > limits_.max_nodes.value_or(nodes_)) {
    return {ReasonKind::too_large, fmt::format("{}, where the most is {}", counted(nodes_, "node"),
                                               with_commas(*limits_.max_nodes))};
  }
  return {ReasonKind::too_heavy,
          fmt::format("{} of weights, where the most is {}", counted(weight_bytes_, "byte"),
                      with_commas(limits_.max_weight_bytes.value_or(0)))};
}

Split split_to_fit(const Mirror& mirror, const NodeSets& units, const NodeSets& subgraphs,
                   const ValueCosts& costs, const Limits& limits) {
  const Quotient quotient = *contract(mirror.dag(), units);
  const auto members = invert(quotient.vertex_of, quotient.producers.size());
  const auto subgraph_of = quotient.lift(subgraphs.set_of);
  const Array<NodeId> order = *depth_first_order(quotient.producers);
  const auto units_of = bucket<SubgraphId, NodeId>(subgraphs.count, [&](const auto& put) {
    for (const NodeId unit : order) {
      if (subgraph_of[unit] != none<SubgraphId>) put(subgraph_of[unit], unit);
    }
  });

  Split split{.pieces = {.set_of = subgraph_of, .count = 0}, .causes = {}};
  Load load(mirror, costs, limits);
  for (const SubgraphId subgraph : units_of.keys()) {
    load.clear();
    for (const NodeId unit : units_of[subgraph]) load.add(members[unit]);
    if (!load.fits()) split.causes.emplace_hint(split.causes.end(), subgraph, load.excess());
    std::size_t left = load.nodes();
    std::size_t share = 0;
    for (const NodeId unit : units_of[subgraph]) {
      const bool is_full = load.nodes() >= share;
      load.add(members[unit]);
      if (is_full || !load.fits()) {
        ++split.pieces.count;
        share = even_share(left, limits.max_nodes);
        load.clear();
        load.add(members[unit]);
      }
      split.pieces.set_of[unit] = SubgraphId{split.pieces.count - 1};
      left -= members[unit].size();
    }
  }
  split.pieces = quotient.lower(split.pieces);
  return split;
}

}  // namespace dagcut
