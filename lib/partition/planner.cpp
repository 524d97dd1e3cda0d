#include "partition/planner.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/boundary_types.hpp"
#include "partition/grouping/layout.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/supposition.hpp"

namespace dagcut {
namespace {

/// Colours each accepted node by its device. A unit that spans two devices stays on the host.
void separate_devices(const GraphView& view, Offer& offer) {
  const Graph& graph = view.graph();
  const auto units = invert(offer.units.set_of, offer.units.count);
  for (const SubgraphId unit : units.keys()) {
    const auto nodes = units[unit];
    const auto stray = std::ranges::find_if(
        nodes, [&](NodeId node) { return graph.device(node) != graph.device(nodes[0]); });
    if (stray == nodes.end()) continue;
    for (const NodeId node : nodes) {
      offer.colours[node] = Colour::host;
      offer.units.set_of[node] = none<SubgraphId>;
      view[node].refuse([&] {
        return Reason{ReasonKind::devices,
                      fmt::format("its unit spans '{}' and '{}'", graph.device(nodes[0]),
                                  graph.device(*stray))};
      });
    }
  }
  close_gaps(offer.units);
  for (const NodeId node : graph.nodes()) {
    if (offer.colours[node] != Colour::host) {
      offer.colours[node] = Colour{index_of(graph.data().devices[node]) + 1};
    }
  }
}

/// Gives a colour of its own to each unit that holds more than single operators, so that merging
/// what touches merges only those. Returns false, and changes nothing, if there are none of those.
bool set_units_apart(const Selection& selection, Offer& offer) {
  if (std::ranges::none_of(selection.selector_of, &Selector::judged_seed_alone)) return false;
  std::vector<bool> is_apart(offer.units.count);
  for (const NodeId node : offer.colours.keys()) {
    if (offer.colours[node] != Colour::host &&
        !selection.selector_of[selection.candidate_of[node]]->judged_seed_alone()) {
      is_apart[index_of(offer.units.set_of[node])] = true;
    }
  }
  const std::uint32_t first_unused = index_of(std::ranges::max(offer.colours)) + 1;
  for (const NodeId node : offer.colours.keys()) {
    const SubgraphId unit = set_of(offer.units, node);
    if (unit != none<SubgraphId> && is_apart[index_of(unit)]) {
      offer.colours[node] = Colour{first_unused + index_of(unit)};
    }
  }
  return true;
}

/// Whether only the count is wanted, and grouping alone decides it. Under `fewest` it is then the
/// lower bound, and no grouping needs the sizes of values.
bool needs_plain_count(const Planner::Settings& settings) {
  const Limits& limits = settings.limits;
  return settings.count_only && settings.costs == nullptr && limits.min_nodes <= 1 &&
         !limits.max_nodes && !limits.max_weight_bytes && !limits.max_subgraphs &&
         !limits.equal_devices;
}

void evict(Draft& draft, std::span<const NodeId> members, const Evict& eviction) {
  const NodeSets& units = draft.offer().units;
  const std::set<NodeId> named(std::from_range, eviction.nodes);
  std::set<SubgraphId> named_units;
  for (const NodeId node : named) named_units.insert(set_of(units, node));
  named_units.erase(none<SubgraphId>);
  for (const NodeId node : members) {
    if (named.contains(node) || named_units.contains(set_of(units, node))) {
      draft.send_to_host(node, [&] { return Reason{ReasonKind::evicted, eviction.reason}; });
    }
  }
}

}  // namespace

Planner::Planner(const MirroredScopes& graph, CreateProperty& property, Settings settings)
    : graph_(graph),
      property_(property),
      settings_(std::move(settings)),
      pinned_(std::from_range, settings_.limits.pinned),
      work_(graph.scopes.size()),
      traces_(settings_.explain ? graph.scopes.size() : 0),
      negotiator_(property),
      next_serial_(settings_.first_serial),
      room_(settings_.limits.max_subgraphs) {
  // Bodies come first, as a node is only offered if all in its bodies is accepted.
  for (const ScopeId scope : std::views::reverse(graph.scopes.keys())) select(scope);
  std::vector<ScopeId> drafted;
  for (const ScopeId scope : graph.scopes.keys()) {
    if (!runs_on_host(scope)) continue;
    draft(scope);
    drafted.push_back(scope);
  }
  admit(drafted);
}

std::size_t Planner::count() && {
  std::size_t count = 0;
  for (const ScopeId scope : graph_.scopes.keys()) {
    if (has_draft(scope)) count += work_[scope].draft->subgraphs().count;
  }
  return count;
}

Planner::Outcome Planner::settle() && {
  std::vector<Layout> layouts;
  for (const ScopeId scope : graph_.scopes.keys()) {
    if (has_draft(scope)) {
      Layout layout = settle(scope);
      if (!layout.members.empty()) layouts.push_back(std::move(layout));
    }
    if (settings_.explain) complete_trace(scope);
  }
  return {std::move(layouts), std::move(negotiator_).take_replacements(), std::move(traces_),
          estimate()};
}

Reasons* Planner::reasons(ScopeId scope) {
  return settings_.explain ? &traces_[scope].reasons : nullptr;
}

GraphView Planner::view(ScopeId scope) {
  return {graph_.scopes[scope].graph, graph_.mirrors[scope], reasons(scope)};
}

bool Planner::runs_on_host(ScopeId scope) const {
  if (scope == ScopeId::top) return true;
  const Scope& body = graph_.scopes[scope];
  const auto& outer = work_[body.parent].draft;
  return body.open && outer && outer->offer().colours[body.owner] == Colour::host;
}

bool Planner::is_pinned(const Graph& graph, NodeId node) const {
  return pinned_.contains(graph.name(node)) ||
         std::ranges::any_of(graph.outputs(node),
                             [&](ValueId value) { return pinned_.contains(graph.name(value)); });
}

bool Planner::bodies_are_accepted(ScopeId scope, NodeView node) const {
  for (const ScopeId body : graph_.scopes.bodies(scope, node.id())) {
    const Graph& graph = graph_.scopes[body].graph;
    for (const NodeId inner : graph.nodes()) {
      if (work_[body].selection.offer.colours[inner] != Colour::host) continue;
      if (graph.traits(inner).constant) continue;
      return node.refuse([&] {
        return Reason{ReasonKind::body, fmt::format("{} is not accepted", graph.op(inner).name)};
      });
    }
  }
  return true;
}

void Planner::select(ScopeId scope) {
  const GraphView nodes = view(scope);
  const Graph& graph = nodes.graph();
  Colours zones(graph.node_count());
  for (const NodeId node : graph.nodes()) {
    zones[node] = Colour{!graph.traits(node).constant && !graph.traits(node).fused};
  }
  for (NodeId previous = none<NodeId>; const NodeId node : graph.data().body_owners) {
    if (std::exchange(previous, node) != node && !bodies_are_accepted(scope, nodes[node])) {
      zones[node] = Colour::host;
    }
  }
  if (!pinned_.empty()) {
    for (const NodeId node : graph.nodes()) {
      if (!is_pinned(graph, node)) continue;
      zones[node] = Colour::host;
      nodes[node].refuse([] { return Reason{ReasonKind::pinned}; });
    }
  }
  Work& work = work_[scope];
  Colours open = settings_.supposed.empty() ? Colours{} : zones;
  work.selection = select_nodes(graph, nodes.mirror(), property_, std::move(zones), Purpose::fuse,
                                reasons(scope));
  if (!settings_.supposed.empty()) {
    work.supposed = suppose(nodes, settings_.supposed, std::move(open), work.selection);
  }
}

void Planner::draft(ScopeId scope) {
  const GraphView nodes = view(scope);
  const Limits& limits = settings_.limits;
  Work& work = work_[scope];
  Offer offer = std::move(work.selection.offer);
  if (limits.equal_devices) separate_devices(nodes, offer);
  if (limits.boundary_type) enclose_forbidden_types(nodes, limits.boundary_type, offer);
  if (needs_plain_count(settings_) && settings_.grouping == Grouping::fewest) {
    work.draft.emplace(nodes.mirror(), work.costs, std::move(offer), limits, Draft::CountOnly{});
    return;
  }
  // Where nodes are judged alone, a candidate is a connected region.
  const bool by_region = settings_.grouping == Grouping::each &&
                         (work.selection.judged_alone || set_units_apart(work.selection, offer));
  if (!needs_plain_count(settings_)) work.costs = value_costs(nodes.graph());
  work.draft.emplace(nodes.mirror(), work.costs, std::move(offer),
                     by_region ? Grouping::connected : settings_.grouping, limits,
                     settings_.explain ? &traces_[scope] : nullptr);
  if (settings_.costs == nullptr) return;
  work.profit.emplace(
      nodes.mirror(), work.costs,
      settings_.costs->prices({graph_.top(), GraphView(nodes.graph(), nodes.mirror()),
                               work.draft->offer().colours, *settings_.options}));
  work.draft->keep_what_pays(*work.profit);
}

// Scopes are asked in order. One whose owner was on offer, but has been turned down since, is
// drafted now.
bool Planner::has_draft(ScopeId scope) {
  if (!runs_on_host(scope)) return false;
  if (!work_[scope].draft) {
    draft(scope);
    admit(std::array{scope});
  }
  return true;
}

// The subgraphs of these scopes from `first` on are new. Those that there is room for and that
// still pay are kept.
void Planner::admit(std::span<const ScopeId> scopes, std::uint32_t first) {
  if (room_) {
    std::vector<Newcomers> newcomers;
    for (const ScopeId scope : scopes) newcomers.emplace_back(&*work_[scope].draft, first);
    room_ = admit_largest(newcomers, *room_, *settings_.limits.max_subgraphs);
  }
  for (const ScopeId scope : scopes) {
    Work& work = work_[scope];
    const bool is_fresh = work.serial_at.empty();
    if (work.profit && (room_ || !is_fresh)) {
      const std::uint32_t before = work.draft->subgraphs().count;
      work.draft->drop_unprofitable(*work.profit, first);
      if (room_) *room_ += before - work.draft->subgraphs().count;
    }
    if (settings_.refine && is_fresh) work.draft->refine(property_.ports);
  }
}

Layout Planner::settle(ScopeId scope) {
  Work& work = work_[scope];
  const Mirror& mirror = graph_.mirrors[scope];
  work.serial_at.resize(mirror.node_count());
  Layout layout;
  do {
    if (work.draft->subgraphs().count == 0) return {};
    layout = lay_out(mirror, work.draft->subgraphs(), work.costs, property_.ports);
  } while (!negotiate(scope, layout));

  layout.scope = scope;
  layout.lower_bound = work.draft->lower_bound();
  layout.serials.reserve(layout.members.size());
  for (const SubgraphId subgraph : layout.members.keys()) {
    layout.serials.push_back(*work.serial_at[layout.members[subgraph].front()]);
  }
  return layout;
}

// Offers the subgraphs that are not yet settled. Returns whether the layout stands.
bool Planner::negotiate(ScopeId scope, const Layout& layout) {
  Work& work = work_[scope];
  Draft& draft = *work.draft;
  const GraphView nodes(graph_.scopes[scope].graph, graph_.mirrors[scope]);
  const Subgraph::Site site{&nodes, &layout, &work.selection, property_.ports};
  std::vector<SubgraphId> refused;
  for (const SubgraphId subgraph : layout.members.keys()) {
    const auto members = layout.members[subgraph];
    if (work.serial_at[members.front()]) continue;
    const bool is_supposed =
        !work.supposed.empty() && std::ranges::any_of(members, [&](NodeId node) {
          return work.supposed[node] != Colour::host;
        });
    const Decision decision =
        is_supposed ? Replacement{} : negotiator_.offer(site, subgraph, next_serial_);
    if (std::holds_alternative<Replacement>(decision)) {
      work.serial_at[members.front()] = next_serial_++;
      continue;
    }
    refused.push_back(subgraph);
    if (const auto* decline = std::get_if<Decline>(&decision)) {
      for (const NodeId node : members) {
        draft.send_to_host(node, [&] { return Reason{ReasonKind::declined, decline->reason}; });
      }
    } else {
      evict(draft, members, std::get<Evict>(decision));
    }
  }
  if (refused.empty()) return true;

  NodeSets settled = sets_of(layout, nodes.graph().node_count());
  for (const SubgraphId subgraph : refused) {
    for (const NodeId node : layout.members[subgraph]) settled.set_of[node] = none<SubgraphId>;
  }
  close_gaps(settled);
  draft.regroup(settled);
  if (room_) *room_ += refused.size();
  admit(std::array{scope}, settled.count);
  return false;
}

void Planner::complete_trace(ScopeId scope) {
  const Scope& own = graph_.scopes[scope];
  ScopeTrace& trace = traces_[scope];
  const auto& draft = work_[scope].draft;
  // A closed body is on the host if its owner has a reason to be.
  if (!draft && !traces_[own.parent].reasons.contains(own.owner)) {
    trace = {};
    return;
  }
  if (draft) trace.offer = draft->offer();
  // The nodes come in the map's own order, so none needs a search.
  for (auto next = trace.reasons.begin(); const NodeId node : own.graph.nodes()) {
    const Traits traits = own.graph.traits(node);
    if (traits.constant || traits.fused || traits.offloaded ||
        (draft && trace.offer.colours[node] != Colour::host)) {
      if (next != trace.reasons.end() && next->first == node) next = trace.reasons.erase(next);
    } else if (!draft) {
      next = std::next(trace.reasons.insert_or_assign(next, node, Reason{ReasonKind::custom_body}));
    } else {
      next = std::next(trace.reasons.try_emplace(
          next, node, traits.projection ? ReasonKind::projection : ReasonKind::not_listed));
    }
  }
}

std::optional<Estimate> Planner::estimate() const {
  if (settings_.costs == nullptr) return std::nullopt;
  const double before = work_[ScopeId::top].profit->host_time();
  double after = before;
  for (const Work& work : work_) {
    if (work.profit) after -= work.profit->saving(work.draft->subgraphs());
  }
  return Estimate{before, std::max(after, 0.0)};
}

Replacements recreate(const MirroredScopes& graph, const Plan& plan, CreateProperty& property) {
  Negotiator negotiator(property);
  for (const Layout& layout : plan.layouts) {
    const GraphView view(graph.scopes[layout.scope].graph, graph.mirrors[layout.scope]);
    const Selection selection = select_nodes(
        view.graph(), view.mirror(), property,
        colour_each(sets_of(layout, view.graph().node_count())), Purpose::fuse, nullptr);
    for (const NodeId node : layout.members.items) {
      if (selection.offer.colours[node] == Colour::host) {
        throw Error("it no longer selects " + describe(view.graph(), node), "make a new plan");
      }
    }
    const Subgraph::Site site{&view, &layout, &selection, plan.ports};
    for (const SubgraphId subgraph : layout.members.keys()) {
      if (!std::holds_alternative<Replacement>(
              negotiator.offer(site, subgraph, layout.serials[subgraph]))) {
        throw Error(fmt::format("it no longer accepts subgraph {}", layout.serials[subgraph]),
                    "make a new plan");
      }
    }
  }
  return std::move(negotiator).take_replacements();
}

}  // namespace dagcut
