#include "tiling.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "quantised_units.hpp"

namespace dagcut::selectors {
namespace {

VariantId after(VariantId variant) { return id_at<VariantId>(index_of(variant) + 1); }

}  // namespace

Tiling::Tiling(std::shared_ptr<const Rulebook> rules, const GraphView& view)
    : rules_(std::move(rules)),
      operators_(*rules_, view.graph()),
      outlines_(rules_->variants().empty() ? Outlines{} : outline(view)),
      index_(operators_, outlines_),
      matcher_(operators_, outlines_),
      tile_at_(view.graph().node_count(), none<TileId>),
      waiting_(rules_->variants().size()) {
  if (!rules_->quantised().empty()) find_units(view);
  lay_matches(view, view.graph().nodes());
  lay_units(view);
}

TileId Tiling::whole_tile_at(NodeView node) {
  const TileId tile = tile_at_[node.id()];
  if (tile == none<TileId>) return tile;
  const GraphView& view = node.scope();
  const auto is_left = [&](NodeId member) {
    return tile_at_[member] == tile && view[member].is_free();
  };
  if (std::ranges::all_of(nodes_[tile], is_left)) return tile;

  auto left = nodes_[tile] | std::views::filter(is_left) | std::ranges::to<std::vector>();
  std::ranges::sort(left);
  for (const NodeId member : left) tile_at_[member] = none<TileId>;
  lay_matches(view, left);
  return tile_at_[node.id()];
}

Match Tiling::match(TileId tile) const {
  const auto nodes = nodes_[tile];
  if (const auto* unit = std::get_if<UnitSource>(&sources_[tile])) {
    Match match{.name = rules_->quantised()[unit->rule].rule.name,
                .steps = {{"operator", nodes[0]}}};
    if (unit->has_follower) match.steps.emplace("follower", nodes[1]);
    return match;
  }
  const Rulebook::Entry& entry = rules_->variants()[std::get<VariantId>(sources_[tile])];
  Match match{.name = entry.recipe->name};
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    match.steps.emplace(entry.step(position).name, nodes[position]);
  }
  return match;
}

bool Tiling::accepts_alone(NodeView node) {
  if (is_in_unit(node.id())) return node.refuse([&] { return why_not_in_unit(node); });
  const OperatorFacts& facts = operators_[node];
  if (facts.listed) return operators_.accepts(node);
  return facts.in_patterns && node.refuse([&] { return why_unmatched(node); });
}

bool Tiling::is_available(NodeView node, NodeView root) const {
  return tile_at_[node.id()] == none<TileId> && node.can_join(root);
}

bool Tiling::allows(std::span<const NodeId> match) const {
  const auto is_matched = [&](NodeId node) { return std::ranges::contains(match, node); };
  return unit_at_.empty() || std::ranges::all_of(match, [&](NodeId node) {
           return !is_in_unit(node) || std::ranges::all_of(units_[unit_at_[node]], is_matched);
         });
}

void Tiling::find_units(const GraphView& view) {
  unit_at_.assign(view.graph().node_count(), none<UnitId>);
  for (const NodeView node : view.nodes()) {
    const auto unit = unit_around(node, operators_);
    if (!unit) continue;
    const UnitId id = units_.add(unit->members());
    for (const NodeId member : units_[id]) unit_at_[member] = id;
  }
}

void Tiling::lay_units(const GraphView& view) {
  for (const UnitId id : units_.keys()) {
    const auto members = units_[id];
    const NodeView op = view[members[0]];
    if (!std::ranges::all_of(members, [&](NodeId node) { return is_available(view[node], op); })) {
      continue;
    }
    const QuantisedUnit unit = *unit_around(op, operators_);
    if (std::ranges::any_of(unit.dequantisers, [&](NodeView node) { return unit.shares(node); })) {
      continue;
    }
    if (const auto rule = rule_for(unit, operators_)) {
      const auto index = static_cast<std::uint32_t>(*rule - rules_->quantised().data());
      lay(UnitSource{.rule = index, .has_follower = unit.follower.has_value()}, members);
    }
  }
}

/// Each root waits for the best variant that might end there, and the best variants have their
/// turn first. By then most roots are inside a match, and are never matched themselves.
template <class Roots>
void Tiling::lay_matches(const GraphView& view, const Roots& roots) {
  if (waiting_.empty()) return;
  const auto enqueue = [&](NodeId root, VariantId first) {
    const VariantId variant = index_.best_at(view[root], first, &tile_at_);
    if (variant != none<VariantId>) waiting_[variant].push_back(root);
  };
  for (const NodeId root : roots) enqueue(root, VariantId{});
  for (const VariantId variant : waiting_.keys()) {
    auto queue = std::exchange(waiting_[variant], {});
    const auto latecomers = std::ranges::is_sorted_until(queue);
    std::sort(latecomers, queue.end());
    std::ranges::inplace_merge(queue, latecomers);
    for (const NodeId root : queue) {
      if (tile_at_[root] != none<TileId>) continue;
      if (const auto match = matcher_.match(view[root], variant, this); !match.empty()) {
        lay(variant, match);
      } else {
        enqueue(root, after(variant));
      }
    }
  }
}

void Tiling::lay(Source source, std::span<const NodeId> nodes) {
  sources_.push_back(source);
  const TileId tile = nodes_.add(nodes);
  for (const NodeId node : nodes) tile_at_[node] = tile;
}

// The rest runs only when someone asks for reasons.

Reason Tiling::why_not_in_unit(NodeView node) {
  const GraphView& view = node.scope();
  const QuantisedUnit unit = *unit_around(view[units_[unit_at_[node.id()]].front()], operators_);
  const std::string op = label(view.graph(), unit.op.id());
  const auto rule = rule_for(unit, operators_);
  if (!rule) {
    Reason reason = rule.error()();
    if (node == unit.op) return reason;
    if (reason.kind == ReasonKind::not_listed) reason.kind = ReasonKind::pattern_incomplete;
    reason.detail = fmt::format("it stays with {} '{}': {}", unit.op.op().name, op, reason.detail);
    return reason;
  }
  for (const NodeView dequantiser : unit.dequantisers) {
    if (!unit.shares(dequantiser)) continue;
    return {ReasonKind::pattern_incomplete,
            fmt::format("'{}' is also needed outside the quantised unit of '{}'",
                        dequantiser.output().name(), op)};
  }
  return {ReasonKind::pattern_incomplete,
          fmt::format("another node of the quantised unit of '{}' stays on the host", op)};
}

Reason Tiling::why_unmatched(NodeView node) {
  const GraphView& view = node.scope();
  if (const Constraint* failed = first_failed(node, *operators_[node].constraints)) {
    return reason_for(node, *failed);
  }
  if (!near_misses_) near_misses_ = find_near_misses(view);
  if (const auto miss = near_misses_->find(node.id()); miss != near_misses_->end()) {
    return miss->second;
  }
  std::vector<std::string_view> patterns;
  for (const Rulebook::Recipe& recipe : rules_->recipes()) {
    const auto fits = [&](const auto& step) { return operators_[node].is_in(step.operators); };
    if (std::ranges::any_of(recipe.steps, fits) && !std::ranges::contains(patterns, recipe.name)) {
      patterns.push_back(recipe.name);
    }
  }
  return {ReasonKind::pattern_incomplete,
          fmt::format("the rest of pattern '{}' is not around it",
                      fmt::join(patterns | std::views::take(5), "' or '"))};
}

Reasons Tiling::find_near_misses(const GraphView& view) {
  Reasons reasons;
  const auto look_at = [&](NodeView root) {
    for (VariantId variant = index_.best_at(root, VariantId{}, nullptr); variant != none<VariantId>;
         variant = index_.best_at(root, after(variant), nullptr)) {
      const auto match = matcher_.match(root, variant, nullptr);
      if (match.empty()) continue;
      if (const auto fault = fault_in(view, variant, match)) {
        for (const NodeId member : match) reasons.try_emplace(member, *fault);
      }
      return;
    }
  };
  try {
    // Latest first, as the longest match around a node ends last.
    std::ranges::for_each(view.nodes() | std::views::reverse, look_at);
  } catch (const SearchTooLong&) {
    return reasons;  // This search is wider than the real one, and asking why must not fail a run.
  }
  return reasons;
}

std::optional<Reason> Tiling::fault_in(const GraphView& view, VariantId variant,
                                       std::span<const NodeId> match) {
  const auto is_laid = [&](NodeId node) { return tile_at_[node] != none<TileId>; };
  if (std::ranges::all_of(match, is_laid)) return std::nullopt;
  const Rulebook::Entry& entry = rules_->variants()[variant];
  const auto incomplete = [&](std::string_view cause) {
    return Reason{ReasonKind::pattern_incomplete,
                  fmt::format("pattern '{}': {}", entry.recipe->name, cause)};
  };
  for (std::size_t position = 0; position < match.size(); ++position) {
    const NodeView node = view[match[position]];
    const Rulebook::Step& step = entry.step(position);
    if (const Constraint* failed = matcher_.failed_constraint(node, step)) {
      Reason reason = reason_for(node, *failed);
      reason.detail = incomplete(fmt::format("step '{}': {}", step.name, reason.detail)).detail;
      return reason;
    }
    if (position == 0 || step.may_escape) continue;
    if (const auto value = Matcher::escaping(node, match.first(position))) {
      return incomplete(fmt::format("'{}' is also needed outside the match", value->name()));
    }
  }
  if (const auto taken = std::ranges::find_if(match, is_laid); taken != match.end()) {
    return incomplete(fmt::format("'{}' went to another match", label(view.graph(), *taken)));
  }
  return incomplete(allows(match) ? "another node of the match stays on the host"
                                  : "it would split a quantised unit");
}

}  // namespace dagcut::selectors
