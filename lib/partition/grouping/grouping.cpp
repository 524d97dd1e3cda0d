#include "dagcut/partition/grouping.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "dagcut/graph/graph.hpp"
#include "dagcut/graph/held_weights.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/interruption.hpp"

#include "partition/grouping/join.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/phases.hpp"
#include "partition/grouping/placement.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

constexpr std::array<std::string_view, 3> grouping_names{"each", "connected", "fewest"};

/// The offer with each unit contracted. If no unit has two nodes, nothing is copied.
class UnitGraph {
 public:
  UnitGraph(const Mirror& mirror, const Offer& offer) : mirror_(mirror), offer_(offer) {
    const NodeSets& units = offer.units;
    const auto is_known = [&](SubgraphId unit) {
      return unit == none<SubgraphId> || index_of(unit) < units.count;
    };
    if (offer.colours.size() != mirror.node_count() ||
        !std::ranges::all_of(units.set_of, is_known) ||
        (units.count > 0 && units.set_of.size() != mirror.node_count())) {
      throw Error("the colours or units do not match the graph's nodes");
    }
    if (units.count == 0) return;
    quotient_ = contract(mirror.dag(), units);
    if (!quotient_)
      throw Error("the units form a cycle", "split the units that others run between");
    colours_ = quotient_->lift(offer.colours);
    if (quotient_->lower(colours_) != offer.colours) throw Error("a unit has two colours");
  }

  [[nodiscard]] const Dag& dag() const { return quotient_ ? quotient_->producers : mirror_.dag(); }
  [[nodiscard]] const Colours& colours() const { return quotient_ ? colours_ : offer_.colours; }

  [[nodiscard]] NodeSets joined() const {
    if (!quotient_) return join_neighbours(mirror_.all_consumers(), colours());
    const auto consumers = bucket<NodeId, NodeId>(dag().size(), [&](const auto& put) {
      for (const NodeId unit : dag().keys()) {
        for (const NodeId producer : dag()[unit]) put(producer, unit);
      }
    });
    return join_neighbours(consumers, colours());
  }

  template <class OfUnits>
  [[nodiscard]] OfUnits for_nodes(OfUnits of_units) const {
    return quotient_ ? quotient_->lower(of_units) : std::move(of_units);
  }

 private:
  const Mirror& mirror_;
  const Offer& offer_;
  std::optional<Quotient> quotient_;
  Colours colours_;
};

/// One subgraph for each odd phase, or for each colour in it if there are several.
NodeSets by_phase(const Phases& phases, std::uint32_t levels, const Colours& colours) {
  NodeSets sets{.set_of = IdMap<NodeId, SubgraphId>(phases.size()), .count = levels};
  std::uint32_t all_colours = 0;
  for (const NodeId node : phases.keys()) {
    const std::uint32_t none_if_even = (phases[node] & 1) - 1;
    sets.set_of[node] = SubgraphId{(phases[node] / 2) | none_if_even};
    all_colours |= index_of(colours[node]);
  }
  if (all_colours <= index_of(Colour::accepted)) return sets;

  std::unordered_map<std::uint64_t, SubgraphId> known;
  for (const NodeId node : phases.keys()) {
    if (colours[node] == Colour::host) continue;
    const auto key = std::uint64_t{index_of(colours[node])} << 32 | phases[node];
    sets.set_of[node] = known.try_emplace(key, id_at<SubgraphId>(known.size())).first->second;
  }
  sets.count = static_cast<std::uint32_t>(known.size());
  return sets;
}

}  // namespace

std::string_view name_of(Grouping grouping) noexcept {
  return grouping_names[std::to_underlying(grouping)];
}

std::optional<Grouping> grouping_named(std::string_view name) noexcept {
  const auto* found = std::ranges::find(grouping_names, name);
  if (found == grouping_names.end()) return std::nullopt;
  return static_cast<Grouping>(found - grouping_names.begin());
}

ValueCosts value_costs(const Graph& graph) {
  IdMap<TypeId, std::uint64_t> bytes;
  for (const Type& type : graph.tables().types) bytes.push_back(size_of(type).bytes);
  ValueCosts costs(graph.value_count());
  for (const ValueId value : graph.values()) {
    const ValueFlags flags = graph.data().flags[value];
    costs[value] = {.bytes = bytes[graph.type_id(value)],
                    .weight = flags.weight,
                    .graph_output = flags.graph_output,
                    .omitted = flags.origin == Origin::omitted};
  }
  for (const auto& [owner, body] : std::views::zip(graph.data().body_owners, graph.data().bodies)) {
    costs.inner_weights[owner] += held_weight_bytes(body.graph);
  }
  const auto holds_weights = [](const Operator& op) { return held_weight_bytes(op) > 0; };
  if (std::ranges::none_of(graph.tables().operators, holds_weights)) return costs;
  for (const NodeId node : graph.nodes()) {
    const Operator& op = graph.op(node);
    if (holds_weights(op)) costs.inner_weights[node] += held_weight_bytes(op);
  }
  return costs;
}

Groups group(const Mirror& mirror, const Offer& offer, Grouping grouping, const ValueCosts& costs) {
  interruption_point();
  const UnitGraph units(mirror, offer);
  EarliestPhases earliest = earliest_phases(units.dag(), units.colours());
  const std::uint32_t levels = earliest.levels;
  if (grouping == Grouping::each) {
    return {units.for_nodes(DisjointSets(units.dag().size()).sets(units.colours())), levels};
  }
  if (grouping == Grouping::connected) {
    return {units.for_nodes(units.joined()), levels};
  }
  if (costs.size() != mirror.value_count())
    throw Error("the costs do not match the graph's values");
  const Phases latest = units.for_nodes(latest_phases(units.dag(), units.colours(), levels));
  earliest.phases = units.for_nodes(std::move(earliest.phases));
  const Phases chosen = place(mirror, offer.units, costs, std::move(earliest), latest);
  return {by_phase(chosen, levels, offer.colours), levels};
}

std::uint32_t lower_bound(const Mirror& mirror, const Offer& offer) {
  const UnitGraph units(mirror, offer);
  return earliest_phases(units.dag(), units.colours()).levels;
}

}  // namespace dagcut
