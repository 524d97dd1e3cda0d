#include "partition/grouping/draft.hpp"

#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/grouping/capacity.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

bool has_capacity(const Limits& limits) { return limits.max_nodes || limits.max_weight_bytes; }

/// `first`, then what `second` has outside of it.
NodeSets concatenate(const NodeSets& first, const NodeSets& second) {
  NodeSets both{.set_of = first.set_of, .count = first.count + second.count};
  for (const NodeId node : both.set_of.keys()) {
    if (both.set_of[node] == none<SubgraphId> && set_of(second, node) != none<SubgraphId>) {
      both.set_of[node] = SubgraphId{first.count + index_of(second.set_of[node])};
    }
  }
  close_gaps(both);
  return both;
}

}  // namespace

Draft::Draft(const Mirror& mirror, const ValueCosts& costs, Offer offer, Grouping grouping,
             const Limits& limits, ScopeTrace* trace)
    : mirror_(mirror),
      costs_(costs),
      limits_(limits),
      trace_(trace),
      grouping_(grouping),
      offer_(std::move(offer)) {
  if (has_capacity(limits)) drop_oversized_units();
  form(offer_, {});
}

std::uint32_t Draft::lower_bound() {
  if (!lower_bound_) lower_bound_ = dagcut::lower_bound(mirror_, offer_);
  return *lower_bound_;
}

void Draft::tidy() {
  close_gaps(offer_.units);
  close_gaps(subgraphs_);
}

void Draft::regroup(const NodeSets& settled) {
  // To the others, a settled subgraph is one more node on the host.
  Offer rest{.colours = offer_.colours, .units = concatenate(settled, offer_.units)};
  for (const NodeId node : mirror_.nodes()) {
    if (settled.set_of[node] != none<SubgraphId>) rest.colours[node] = Colour::host;
  }
  form(rest, settled);
  tidy();
  lower_bound_.reset();
}

void Draft::drop_oversized_units() {
  Load load(mirror_, costs_, limits_);
  const auto weigh = [&](std::span<const NodeId> unit) {
    load.clear();
    load.add(unit);
    if (load.fits()) return;
    for (const NodeId node : unit) {
      send_to_host(node, [&] {
        Reason reason = load.excess();
        reason.detail = "what must stay with it has " + reason.detail;
        return reason;
      });
    }
  };
  for (const NodeId node : mirror_.nodes()) {
    if (offer_.colours[node] != Colour::host && set_of(offer_.units, node) == none<SubgraphId>) {
      weigh({&node, 1});
    }
  }
  const auto units = invert(offer_.units.set_of, offer_.units.count);
  for (const SubgraphId unit : units.keys()) weigh(units[unit]);
  tidy();
}

void Draft::form(const Offer& offer, const NodeSets& settled) {
  Groups groups = group(mirror_, offer, grouping_, costs_);
  subgraphs_ = std::move(groups.subgraphs);
  lower_bound_ = groups.lower_bound;
  if (trace_ != nullptr && trace_->unsplit.set_of.empty()) trace_->unsplit = subgraphs_;
  if (has_capacity(limits_)) split_oversized(offer.units);
  if (limits_.min_nodes > 1) {
    const auto sizes = sizes_of(subgraphs_);
    drop([&](SubgraphId subgraph) { return sizes[subgraph] < limits_.min_nodes; },
         [&](SubgraphId subgraph) {
           return Reason{ReasonKind::too_small,
                         fmt::format("{}, where the least is {}", counted(sizes[subgraph], "node"),
                                     with_commas(limits_.min_nodes))};
         });
  }
  if (settled.count > 0) subgraphs_ = concatenate(settled, subgraphs_);
}

void Draft::split_oversized(const NodeSets& units) {
  Split split = split_to_fit(mirror_, units, subgraphs_, costs_, limits_);
  if (split.causes.empty()) return;
  if (trace_ != nullptr && trace_->unsplit.set_of == subgraphs_.set_of) {
    trace_->splits = std::move(split.causes);
  }
  subgraphs_ = std::move(split.pieces);
  if (grouping_ == Grouping::connected) {
    const Quotient quotient = collapse(mirror_.dag(), units);
    subgraphs_ =
        quotient.lower(regions_of(quotient.producers, quotient.lift(colour_each(subgraphs_))));
  }
}

}  // namespace dagcut
