#include "partition/cut/refine.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "partition/cut/min_cut.hpp"
#include "partition/grouping/capacity.hpp"
#include "partition/grouping/layout.hpp"
#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

// Each subgraph has a level, which rises along every path from one subgraph to another. A round
// pairs subgraphs of levels k and k + 1, for all even or all odd k. A unit may change sides only if
// levels still rise whatever the other pairs do, so one cut serves all pairs, and each pair's
// result can be kept or undone by itself.

namespace dagcut {
namespace {

constexpr std::uint32_t most_rounds = 12;

using Vertex = MinCut::Vertex;
constexpr Vertex early = Vertex::left;
constexpr Vertex late = Vertex::right;

/// Node ids here are those of units, unless they are said to be the mirror's.
class Refiner {
 public:
  Refiner(const Mirror& mirror, const ValueCosts& costs, const RefiningRules& rules,
          const NodeSets& subgraphs)
      : mirror_(mirror),
        costs_(costs),
        rules_(rules),
        units_(*contract(mirror.dag(), rules.offer.units)),
        dag_(units_.producers),
        colours_(subgraphs.count),
        sets_{.set_of = units_.lift(subgraphs.set_of), .count = subgraphs.count},
        bytes_(bytes_if_allowed(sets_)) {
    for (const NodeId node : mirror.nodes()) {
      const SubgraphId subgraph = subgraphs.set_of[node];
      if (subgraph != none<SubgraphId>) colours_[subgraph] = rules.offer.colours[node];
    }
  }

  /// Returns whether anything moved.
  bool improve(std::uint32_t parity) {
    find_levels();
    pair_up(parity);
    MinCut cut;
    const auto vertex_of = add_units(cut);
    if (std::ranges::all_of(vertex_of, [](Vertex vertex) { return vertex <= late; })) return false;
    add_values(cut, vertex_of);
    const auto sides = std::move(cut).solve();

    NodeSets moved = sets_;
    for (const NodeId unit : dag_.keys()) {
      if (pair_of(unit) == none<SubgraphId>) continue;
      moved.set_of[unit] =
          sides[vertex_of[unit]] == early ? pair_of(unit) : partner_[pair_of(unit)];
    }
    return moved.set_of != sets_.set_of && keep_gains(moved);
  }

  [[nodiscard]] NodeSets subgraphs() const { return units_.lower(sets_); }

 private:
  static constexpr std::uint32_t no_level = std::numeric_limits<std::uint32_t>::max();

  /// The earlier subgraph of the unit's pair, if it is in one.
  [[nodiscard]] SubgraphId pair_of(NodeId unit) const {
    const SubgraphId own = sets_.set_of[unit];
    if (own == none<SubgraphId> || partner_[own] == none<SubgraphId>) return none<SubgraphId>;
    return levels_[own] < levels_[partner_[own]] ? own : partner_[own];
  }

  /// Levels count from 1.
  void find_levels() {
    const Quotient whole = *contract(dag_, sets_);
    const auto subgraph_at = whole.lift(sets_.set_of);
    IdMap<NodeId, std::uint32_t> reached(subgraph_at.size());
    levels_.resize(sets_.count);
    for (const NodeId vertex : reached.keys()) {
      for (const NodeId producer : whole.producers[vertex]) {
        reached[vertex] = std::max(reached[vertex], reached[producer]);
      }
      if (subgraph_at[vertex] != none<SubgraphId>) levels_[subgraph_at[vertex]] = ++reached[vertex];
    }
    last_before_ = whole.lower(reached);

    first_after_.assign(dag_.size(), no_level);
    for (const NodeId unit : std::views::reverse(dag_.keys())) {
      if (sets_.set_of[unit] != none<SubgraphId>) first_after_[unit] = levels_[sets_.set_of[unit]];
      for (const NodeId producer : dag_[unit]) {
        first_after_[producer] = std::min(first_after_[producer], first_after_[unit]);
      }
    }
  }

  /// Subgraphs that touch come first. Others can still gain, by sharing an input.
  void pair_up(std::uint32_t parity) {
    partner_.assign(sets_.count, none<SubgraphId>);
    const auto is_single = [&](SubgraphId subgraph) {
      return subgraph != none<SubgraphId> && partner_[subgraph] == none<SubgraphId>;
    };
    const auto propose = [&](SubgraphId first, SubgraphId second) {
      if (!is_single(first) || !is_single(second) || colours_[first] != colours_[second]) return;
      if (levels_[first] % 2 != parity || levels_[second] != levels_[first] + 1) return;
      partner_[partner_[first] = second] = first;
    };
    for (const NodeId unit : dag_.keys()) {
      for (const NodeId producer : dag_[unit]) propose(sets_.set_of[producer], sets_.set_of[unit]);
    }
    if (rules_.connected) return;
    Array<SubgraphId> single_at(sets_.count + 1, none<SubgraphId>);
    for (const SubgraphId subgraph : levels_.keys()) {
      if (is_single(subgraph)) single_at[levels_[subgraph]] = subgraph;
    }
    for (const SubgraphId subgraph : levels_.keys()) {
      propose(single_at[levels_[subgraph] - 1], subgraph);
    }
  }

  /// A unit that cannot change sides is `early` or `late` itself.
  IdMap<NodeId, Vertex> add_units(MinCut& cut) const {
    IdMap<NodeId, Vertex> vertex_of(dag_.size(), none<Vertex>);
    for (const NodeId unit : std::views::reverse(dag_.keys())) {
      for (const NodeId producer : dag_[unit]) {
        const SubgraphId pair = pair_of(producer);
        if (pair == none<SubgraphId>) continue;
        if (pair == pair_of(unit) ? vertex_of[unit] == early
                                  : first_after_[unit] <= levels_[pair] + 1) {
          vertex_of[producer] = early;
        }
      }
    }
    for (const NodeId unit : dag_.keys()) {
      const SubgraphId pair = pair_of(unit);
      if (pair == none<SubgraphId> || vertex_of[unit] == early) {
        vertex_of[unit] = early;
        continue;
      }
      const bool must_wait = std::ranges::any_of(dag_[unit], [&](NodeId producer) {
        return pair == pair_of(producer) ? vertex_of[producer] == late
                                         : last_before_[producer] >= levels_[pair];
      });
      vertex_of[unit] = must_wait ? late : cut.add_vertex();
      for (const NodeId producer : dag_[unit]) {
        if (pair_of(producer) != pair) continue;
        cut.penalise(vertex_of[unit], vertex_of[producer], MinCut::forbidden);
      }
    }
    return vertex_of;
  }

  void add_values(MinCut& cut, const IdMap<NodeId, Vertex>& vertex_of) const {
    using Reader = std::pair<SubgraphId, Vertex>;
    const auto reader_at = [&](NodeId mirrors) {
      const NodeId unit = units_.vertex_of[mirrors];
      return Reader(pair_of(unit), vertex_of[unit]);
    };
    const auto same_pair = [](Reader a, Reader b) { return a.first == b.first; };
    std::vector<Reader> readers;
    std::vector<Vertex> inside;
    for (const ValueId value : mirror_.values()) {
      if (costs_[value].weight) continue;
      const auto bytes = static_cast<double>(costs_[value].bytes);
      const NodeId producer = mirror_.producer(value);
      const auto [home, source] =
          producer == none<NodeId> ? Reader(none<SubgraphId>, early) : reader_at(producer);
      readers.assign_range(std::views::transform(mirror_.readers(value), reader_at));
      std::ranges::sort(readers);
      for (const auto same : std::views::chunk_by(readers, same_pair)) {
        if (same.front().first == none<SubgraphId>) continue;
        inside.assign_range(std::views::values(same));
        const bool per_use = rules_.ports == Ports::per_use;
        if (same.front().first == home) {
          const bool leaves_anyway = costs_[value].graph_output || inside.size() < readers.size();
          cut.penalise(source, inside, (leaves_anyway ? 0 : bytes) + (per_use ? 0 : bytes));
          for (const Vertex reader : inside) cut.penalise(source, reader, per_use ? bytes : 0);
        } else if (!per_use) {
          cut.penalise_split(inside, bytes);
        }
      }
    }
  }

  /// Each subgraph's share of `boundary_bytes`; nothing if it breaks a rule.
  [[nodiscard]] IdMap<SubgraphId, std::optional<std::uint64_t>> bytes_if_allowed(
      const NodeSets& sets) const {
    const NodeSets of_nodes = units_.lower(sets);
    const Layout layout = lay_out(mirror_, of_nodes, costs_, rules_.ports);
    IdMap<SubgraphId, std::optional<std::uint64_t>> bytes(sets.count);
    Load load(mirror_, costs_, rules_.limits);
    for (const SubgraphId subgraph : layout.members.keys()) {
      load.clear();
      load.add(layout.members[subgraph]);
      if (!load.fits() || load.nodes() < rules_.limits.min_nodes) continue;
      bytes[of_nodes.set_of[layout.members[subgraph].front()]] =
          boundary_bytes(layout, subgraph, costs_);
    }
    if (!rules_.connected) return bytes;
    const NodeSets parts = regions_of(dag_, colour_each(sets));
    IdMap<SubgraphId, SubgraphId> last_part(sets.count, none<SubgraphId>);
    for (const NodeId unit : dag_.keys()) {
      if (sets.set_of[unit] == none<SubgraphId>) continue;
      const SubgraphId before = std::exchange(last_part[sets.set_of[unit]], parts.set_of[unit]);
      if (before != none<SubgraphId> && before != parts.set_of[unit]) {
        bytes[sets.set_of[unit]].reset();
      }
    }
    return bytes;
  }

  [[nodiscard]] static std::uint64_t boundary_bytes(const Layout& layout, SubgraphId subgraph,
                                                    const ValueCosts& costs) {
    constexpr std::uint64_t most = std::uint64_t{1} << 62;  // So that two can be added.
    std::uint64_t total = 0;
    for (const auto ports : {layout.inputs[subgraph], layout.outputs[subgraph]}) {
      for (const ValueId value : ports) {
        if (!costs[value].weight) total = std::min<std::uint64_t>(total + costs[value].bytes, most);
      }
    }
    return total;
  }

  bool keep_gains(const NodeSets& moved) {
    const auto bytes = bytes_if_allowed(moved);
    std::vector<bool> gains(sets_.count);
    for (const SubgraphId a : partner_.keys()) {
      const SubgraphId b = partner_[a];
      gains[index_of(a)] = b != none<SubgraphId> && bytes[a] && bytes[b] && bytes_[a] &&
                           bytes_[b] && *bytes[a] + *bytes[b] < *bytes_[a] + *bytes_[b];
    }
    for (const SubgraphId subgraph : bytes_.keys()) {
      if (gains[index_of(subgraph)]) bytes_[subgraph] = bytes[subgraph];
    }
    for (const NodeId unit : dag_.keys()) {
      SubgraphId& subgraph = sets_.set_of[unit];
      if (subgraph != none<SubgraphId> && gains[index_of(subgraph)]) subgraph = moved.set_of[unit];
    }
    return std::ranges::contains(gains, true);
  }

  const Mirror& mirror_;
  const ValueCosts& costs_;
  const RefiningRules& rules_;
  Quotient units_;
  const Dag& dag_;
  IdMap<SubgraphId, Colour> colours_;
  NodeSets sets_;
  IdMap<SubgraphId, std::optional<std::uint64_t>> bytes_;

  // For the round in progress.
  IdMap<SubgraphId, std::uint32_t> levels_;
  IdMap<SubgraphId, SubgraphId> partner_;
  /// The highest level that must run no later than a unit, and the lowest that must not run before.
  IdMap<NodeId, std::uint32_t> last_before_;
  IdMap<NodeId, std::uint32_t> first_after_;
};

}  // namespace

void refine(const Mirror& mirror, const ValueCosts& costs, const RefiningRules& rules,
            NodeSets& subgraphs) {
  if (subgraphs.count < 2) return;
  Refiner refiner(mirror, costs, rules, subgraphs);
  for (std::uint32_t round = 1, idle = 0; round <= most_rounds && idle < 2; ++round) {
    idle = refiner.improve(round % 2) ? 0 : idle + 1;
  }
  subgraphs = refiner.subgraphs();
}

}  // namespace dagcut
