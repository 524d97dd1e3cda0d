#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "dagcut/graph/topological_order.hpp"
#include "dagcut/partition/detour.hpp"
#include "dagcut/partition/edge_list.hpp"

#include "partition/edge_list/numbering.hpp"
#include "partition/grouping/admission.hpp"
#include "partition/grouping/layout.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {

class EdgeListPlan::State {
 public:
  State(std::span<const DataEdge> edges, std::span<const std::uint8_t> accepted,
        const PlanOptions<Vertex>& options)
      : numbering(accepted.size(), edges, options), mirror(numbering.wiring()) {
    const Limits limits{.min_nodes = options.min_nodes,
                        .max_nodes = options.max_nodes,
                        .max_weight_bytes = options.max_weight_bytes};
    const ValueCosts costs = costs_of(options);
    Draft draft(mirror, costs, offer_of(accepted, options), options.grouping, limits, &trace);
    if (options.max_subgraphs) {
      admit_largest(std::array{Newcomers{&draft}}, *options.max_subgraphs, *options.max_subgraphs);
    }
    lower_bound = draft.lower_bound();
    adopt(lay_out(mirror, draft.subgraphs(), costs, Ports::per_value));
  }

  [[nodiscard]] SubgraphId group(std::size_t number) const {
    if (number >= groups.count) {
      throw VertexRangeError(
          fmt::format("there is no group {}: the plan has {}", number, groups.count));
    }
    return id_at<SubgraphId>(number);
  }

  Numbering numbering;
  Mirror mirror;
  ScopeTrace trace;
  NodeSets groups;
  std::size_t lower_bound = 0;
  Lists<SubgraphId, Vertex> members;
  Lists<SubgraphId, Result<Vertex>> inputs;
  Lists<SubgraphId, Result<Vertex>> outputs;
  Array<Vertex> order;

 private:
  [[nodiscard]] ValueCosts costs_of(const PlanOptions<Vertex>& options) const {
    std::vector<bool> is_weight(mirror.node_count());
    for (const Vertex vertex : options.weights) is_weight[index_of(numbering.node(vertex))] = true;
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 48;  // So that sums stay in range.
    ValueCosts costs(mirror.value_count());
    for (const ValueId value : mirror.values()) {
      const NodeId producer = mirror.producer(value);
      const std::uint64_t bytes = options.size_of ? options.size_of(numbering.result(value)) : 1;
      costs[value] = {.bytes = std::min(bytes, most_bytes),
                      .weight = is_weight[index_of(producer)],
                      .graph_output = !options.outputs && mirror.readers(value).empty() &&
                                      mirror.consumers(producer).empty()};
    }
    if (options.outputs) {
      for (const auto output : *options.outputs) costs[numbering.value(output)].graph_output = true;
    }
    return costs;
  }

  [[nodiscard]] Offer offer_of(std::span<const std::uint8_t> accepted,
                               const PlanOptions<Vertex>& options) {
    Offer offer{.colours = Colours(accepted.size())};
    for (const NodeId node : mirror.nodes())
      offer.colours[node] = Colour{accepted[numbering.vertex(node)]};
    for (const Vertex vertex : options.weights)
      offer.colours[numbering.node(vertex)] = Colour::host;
    if (!options.units.empty()) bind_units(options.units, offer);
    return offer;
  }

  void bind_units(const std::vector<std::vector<Vertex>>& listed, Offer& offer) {
    DisjointSets units(mirror.node_count());
    for (const auto& unit : listed) {
      for (const Vertex vertex : unit)
        units.unite(numbering.node(unit.front()), numbering.node(vertex));
    }
    std::vector<bool> is_mixed(mirror.node_count());
    for (const NodeId node : mirror.nodes()) {
      const NodeId root = units.root(node);
      if (offer.colours[node] != offer.colours[root]) is_mixed[index_of(root)] = true;
    }
    for (const NodeId node : mirror.nodes()) {
      if (!is_mixed[index_of(units.root(node))] || offer.colours[node] == Colour::host) continue;
      offer.colours[node] = Colour::host;
      trace.reasons.try_emplace(node, ReasonKind::pattern_incomplete,
                                "not all of its unit is accepted");
    }
    offer.units = units.sets(offer.colours);

    const Quotient quotient = collapse(mirror.dag(), offer.units);
    if (const auto sorted = topological_order(quotient.producers); !sorted) {
      const auto nodes = invert(quotient.vertex_of, quotient.producers.size());
      std::vector<Vertex> cycle;
      for (const NodeId unit : sorted.error().nodes)
        cycle.push_back(numbering.vertex(nodes[unit][0]));
      throw cycle_error("units", std::move(cycle));
    }
  }

  void adopt(const Layout& layout) {
    const auto translate = [](auto& to, const auto& from, const auto& convert) {
      to.starts = from.starts;
      to.items.assign_range(std::views::transform(from.items, convert));
    };
    const auto result = [&](ValueId value) { return numbering.result(value); };
    translate(members, layout.members, [&](NodeId node) { return numbering.vertex(node); });
    translate(inputs, layout.inputs, result);
    translate(outputs, layout.outputs, result);
    groups = sets_of(layout, mirror.node_count());
    order.reserve(mirror.node_count());
    for (const Step step : layout.order) {
      if (const auto* node = std::get_if<NodeId>(&step)) {
        order.push_back(numbering.vertex(*node));
      } else {
        order.append_range(members[std::get<SubgraphId>(step)]);
      }
    }
  }
};

EdgeListPlan::EdgeListPlan(std::span<const DataEdge> edges, std::span<const std::uint8_t> accepted,
                           const PlanOptions<Vertex>& options)
    : state_(std::make_shared<State>(edges, accepted, options)) {}

std::size_t EdgeListPlan::size() const noexcept { return state_->groups.count; }

std::size_t EdgeListPlan::lower_bound() const noexcept { return state_->lower_bound; }

auto EdgeListPlan::members(std::size_t group) const -> std::span<const Vertex> {
  return state_->members[state_->group(group)];
}

auto EdgeListPlan::inputs(std::size_t group) const -> std::span<const Result<Vertex>> {
  return state_->inputs[state_->group(group)];
}

auto EdgeListPlan::outputs(std::size_t group) const -> std::span<const Result<Vertex>> {
  return state_->outputs[state_->group(group)];
}

auto EdgeListPlan::order() const noexcept -> std::span<const Vertex> { return state_->order; }

std::optional<std::size_t> EdgeListPlan::group_of(Vertex vertex) const {
  const SubgraphId group = state_->groups.set_of[state_->numbering.node(vertex)];
  return group == none<SubgraphId> ? std::nullopt : std::optional<std::size_t>(index_of(group));
}

auto EdgeListPlan::why_apart(Vertex a, Vertex b) const -> std::optional<Apart<Vertex>> {
  const Numbering& numbering = state_->numbering;
  const ScopeTrace& trace = state_->trace;
  const std::array nodes{numbering.node(a), numbering.node(b)};
  for (const NodeId node : nodes) {
    if (state_->groups.set_of[node] != none<SubgraphId>) continue;
    const auto reason = trace.reasons.find(node);
    return Apart<Vertex>{.cause = ApartCause::on_host,
                         .path = {numbering.vertex(node)},
                         .reason = reason == trace.reasons.end() ? Reason{} : reason->second};
  }
  if (group_of(a) == group_of(b)) return std::nullopt;
  if (const SubgraphId whole = trace.unsplit.set_of[nodes[0]];
      whole == trace.unsplit.set_of[nodes[1]]) {
    return Apart<Vertex>{.cause = ApartCause::limit, .reason = trace.splits.at(whole)};
  }
  const auto detour = find_detour(state_->mirror, state_->groups, nodes[0], nodes[1]);
  if (!detour) return Apart<Vertex>{.cause = ApartCause::grouping};
  Apart<Vertex> apart{.cause = ApartCause::detour};
  for (const NodeId node : detour->path) apart.path.push_back(numbering.vertex(node));
  return apart;
}

}  // namespace dagcut
