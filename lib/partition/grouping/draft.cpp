#include "partition/grouping/draft.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/cut/profit.hpp"
#include "partition/cut/refine.hpp"
#include "partition/grouping/capacity.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

bool has_capacity(const Limits& limits) { return limits.max_nodes || limits.max_weight_bytes; }

std::string gain_or_loss(double saved) {
  if (saved == 0) return "save nothing";
  return (saved < 0 ? "lose " : "save ") + readable_time(std::abs(saved));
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

Draft::Draft(const Mirror& mirror, const ValueCosts& costs, Offer offer, const Limits& limits,
             CountOnly /*tag*/)
    : mirror_(mirror),
      costs_(costs),
      limits_(limits),
      trace_(nullptr),
      grouping_(Grouping::fewest),
      offer_(std::move(offer)) {
  subgraphs_.count = lower_bound();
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

void Draft::keep_what_pays(const Profit& profit) {
  const Colours chosen = profit.best_choice(offer_);
  if (chosen == offer_.colours) return drop_unprofitable(profit);

  ScopeTrace rivals_trace;
  Draft rival = *this;
  if (trace_ != nullptr) rival.trace_ = &rivals_trace;
  for (const NodeId node : mirror_.nodes()) {
    if (chosen[node] == offer_.colours[node]) continue;
    rival.send_to_host(node, [&] {
      const double saved = profit.prices().host[node] - profit.prices().device[node];
      return Reason{ReasonKind::not_worth_it,
                    fmt::format("it would {}{}", gain_or_loss(saved),
                                saved < 0 ? " on the device" : ", and cost more in transfers")};
    });
  }
  rival.tidy();
  rival.form(rival.offer_, {});
  rival.drop_unprofitable(profit);
  drop_unprofitable(profit);
  if (profit.saving(rival.subgraphs_) < profit.saving(subgraphs_)) return;

  offer_ = std::move(rival.offer_);
  subgraphs_ = std::move(rival.subgraphs_);
  lower_bound_ = rival.lower_bound_;
  if (trace_ == nullptr) return;
  rivals_trace.reasons.merge(trace_->reasons);
  *trace_ = std::move(rivals_trace);
}

void Draft::drop_unprofitable(const Profit& profit, std::uint32_t first) {
  const auto losers = profit.losers(subgraphs_, first);
  drop([&](SubgraphId subgraph) { return losers[subgraph].has_value(); },
       [&](SubgraphId subgraph) {
         return Reason{
             ReasonKind::not_worth_it,
             fmt::format("its subgraph would {}, and a launch takes {}",
                         gain_or_loss(*losers[subgraph]), readable_time(profit.prices().launch))};
       });
}

void Draft::refine(Ports ports) {
  if (grouping_ == Grouping::each) return;
  const bool connected = grouping_ == Grouping::connected;
  dagcut::refine(mirror_, costs_, {offer_, limits_, connected, ports}, subgraphs_);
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
