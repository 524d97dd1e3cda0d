#include "partition/selection.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "dagcut/support/error.hpp"
#include "dagcut/support/interruption.hpp"

#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

std::unique_ptr<Selector> fresh_selector(Property& property) {
  auto selector = property.make_selector();
  if (!selector) throw Error("make_selector returned no selector");
  return selector;
}

/// The node whose tuple a projection reads; `none` if it comes from outside.
NodeId tuple_of(const Graph& graph, NodeId projection) {
  return graph.data().producers[graph.operands(projection).front()];
}

std::vector<NodeId> projections_in(const Graph& graph) {
  std::vector<NodeId> projections;
  for (const NodeId node : graph.nodes()) {
    if (graph.traits(node).projection) projections.push_back(node);
  }
  return projections;
}

/// Each accepted tuple with its projections.
NodeSets tuple_units(const Graph& graph, std::span<const NodeId> projections,
                     const Colours& colours) {
  if (projections.empty()) return {};
  DisjointSets units(graph.node_count());
  for (const NodeId node : projections) {
    if (colours[node] != Colour::host) units.unite(tuple_of(graph, node), node);
  }
  return units.sets(colours);
}

/// Grows regions from seeds, and keeps the books on which nodes are taken.
class Driver {
 public:
  Driver(const GraphView& view, Property& property, Colours zones, Purpose purpose)
      : view_(view),
        graph_(view.graph()),
        mirror_(view.mirror()),
        property_(property),
        purpose_(purpose),
        zones_(std::move(zones)),
        marks_(graph_.node_count(), Mark::outside) {
    candidates_.set_of.assign(graph_.node_count(), none<SubgraphId>);
  }

  void seed_all(std::unique_ptr<Selector> first) {
    spare_ = std::move(first);
    for (const NodeId node : graph_.nodes()) try_seed(node);
  }

  /// Splits the candidates that lie on cycles and selects again inside the pieces.
  /// Returns false if there was no need.
  bool split_cycles(std::span<const NodeId> projections) {
    if (cycles_of(collapse(mirror_.dag(), candidates_).producers).count == 0) return false;
    Offer offer{.colours = colour_each(candidates_)};
    offer.units = tuple_units(graph_, projections, offer.colours);
    const NodeSets pieces = group(mirror_, offer, Grouping::connected, {}).subgraphs;
    const auto members = invert(candidates_.set_of, candidates_.count);
    const Colours piece_zones = colour_each(pieces);
    std::ranges::fill(zones_, Colour::host);
    for (const SubgraphId candidate : members.keys()) {
      const auto nodes = members[candidate];
      const auto differs = [&](NodeId node) { return piece_zones[node] != piece_zones[nodes[0]]; };
      if (std::ranges::any_of(nodes, differs)) select_again(candidate, nodes, piece_zones);
    }
    return true;
  }

  Selection finish() && {
    Selection selection;
    const auto sizes = sizes_of(candidates_);
    for (const SubgraphId candidate : sizes.keys()) {
      if (sizes[candidate] > 0) selection.selector_of.add(runs_[run_of_[candidate]].selector.get());
    }
    close_gaps(candidates_);
    selection.selectors.reserve(runs_.size());
    for (Run& run : runs_) selection.selectors.push_back(std::move(run.selector));
    for (const NodeId node : graph_.nodes()) {
      zones_[node] = candidates_.set_of[node] == none<SubgraphId> ? Colour::host : Colour::accepted;
    }
    selection.candidate_of = candidates_.set_of;
    selection.offer = {.colours = std::move(zones_), .units = std::move(candidates_)};
    return selection;
  }

 private:
  enum class Mark : std::uint8_t { outside, grown, kept };
  enum class RunId : std::uint32_t {};

  /// A selector that accepted a seed.
  struct Run {
    std::unique_ptr<Selector> selector;
    NodeId seed;
    std::uint32_t candidates = 0;
  };

  void try_seed(NodeId seed) {
    if (zones_[seed] == Colour::host || graph_.traits(seed).projection) return;
    auto selector = spare_ ? std::move(spare_) : fresh_selector(property_);
    view_.restrict_to(zones_, zones_[seed]);
    if (selector->select(view_[seed])) grow(std::move(selector), seed);
  }

  void grow(std::unique_ptr<Selector> selector, NodeId seed) {
    interruption_point();
    expand(*selector, seed);
    kept_.assign(region_.begin(), region_.end());
    selector->filter(kept_);
    mark_kept();
    if (!kept_.empty()) claim(runs_.add({.selector = std::move(selector), .seed = seed}));
    for (const NodeView node : region_) marks_[node.id()] = Mark::outside;
  }

  void expand(Selector& selector, NodeId seed) {
    const Colour zone = zones_[seed];
    const auto is_open = [&](NodeId node) {
      return zones_[node] == zone && marks_[node] == Mark::outside;
    };
    const auto admit = [&](NodeId node) {
      marks_[node] = Mark::grown;
      region_.push_back(view_[node]);
    };
    region_.clear();
    admit(seed);
    for (std::size_t next = 0; next < region_.size();) {
      const NodeView member = region_[next++];
      for (const NodeId node : mirror_.producers(member.id())) {
        if (!is_open(node) || graph_.traits(node).projection) continue;
        if (selector.select_input(member, view_[node])) admit(node);
      }
      for (const NodeId node : mirror_.consumers(member.id())) {
        if (!is_open(node)) continue;
        if (graph_.traits(node).projection ? tuple_of(graph_, node) == member.id()
                                           : selector.select_output(member, view_[node])) {
          admit(node);
        }
      }
    }
  }

  /// Checks what the filter left, and makes projections follow their tuples whatever it said.
  void mark_kept() {
    for (const NodeView node : kept_) {
      if (&node.scope() != &view_ || !marks_.has(node.id()) || marks_[node.id()] != Mark::grown) {
        throw Error("filter returned a node twice, or one that is not in the region");
      }
      marks_[node.id()] = Mark::kept;
    }
    kept_.clear();
    for (const NodeView node : region_) {
      if (node.traits().projection) marks_[node.id()] = marks_[tuple_of(graph_, node.id())];
      if (marks_[node.id()] == Mark::kept) {
        kept_.push_back(node);
      } else if (Reasons* reasons = view_.reasons()) {
        reasons->try_emplace(node.id(), ReasonKind::pattern_incomplete, "the filter dropped it");
      }
    }
  }

  void claim(RunId run) {
    const auto open_candidate = [&] {
      ++runs_[run].candidates;
      ++candidates_.count;
      return run_of_.add(run);
    };
    const auto take = [&](NodeId node, SubgraphId candidate) {
      marks_[node] = Mark::outside;
      zones_[node] = Colour::host;
      candidates_.set_of[node] = candidate;
    };
    if (purpose_ == Purpose::adjust || kept_.size() == region_.size()) {
      const SubgraphId candidate = open_candidate();
      for (const NodeView node : kept_) take(node.id(), candidate);
      return;
    }
    for (const NodeView start : kept_) {
      if (marks_[start.id()] != Mark::kept) continue;
      const SubgraphId candidate = open_candidate();
      for (stack_.assign(1, start.id()); !stack_.empty();) {
        const NodeId node = stack_.back();
        stack_.pop_back();
        if (marks_[node] != Mark::kept) continue;
        take(node, candidate);
        stack_.append_range(mirror_.producers(node));
        stack_.append_range(mirror_.consumers(node));
      }
    }
  }

  void select_again(SubgraphId candidate, std::span<const NodeId> nodes, const Colours& pieces) {
    for (const NodeId node : nodes) {
      zones_[node] = pieces[node];
      candidates_.set_of[node] = none<SubgraphId>;
    }
    Run& run = runs_[run_of_[candidate]];
    const NodeId seed = run.seed;
    const bool has_seed = std::ranges::binary_search(nodes, seed);
    if (--run.candidates == 0 && has_seed) {
      run.selector->reset();
      view_.restrict_to(zones_, zones_[seed]);
      grow(std::move(run.selector), seed);
    } else if (has_seed) {
      try_seed(seed);  // Its other candidates still need the old selector's state.
    }
    for (const NodeId node : nodes) {
      if (node != seed) try_seed(node);
    }
    for (const NodeId node : nodes) {
      if (std::exchange(zones_[node], Colour::host) == Colour::host) continue;
      view_[node].refuse([] {
        return Reason{ReasonKind::cycle, "its region would have made a cycle, and was split"};
      });
    }
  }

  GraphView view_;
  const Graph& graph_;
  const Mirror& mirror_;
  Property& property_;
  Purpose purpose_;
  /// The host's for the nodes that are taken.
  Colours zones_;
  IdMap<NodeId, Mark> marks_;
  /// Candidates that were split leave gaps until the end.
  NodeSets candidates_;
  IdMap<SubgraphId, RunId> run_of_;
  IdMap<RunId, Run> runs_;
  std::unique_ptr<Selector> spare_;
  std::vector<NodeView> region_;
  std::vector<NodeView> kept_;
  std::vector<NodeId> stack_;
};

Selection judge_alone(const GraphView& view, std::unique_ptr<Selector> selector, Colours zones,
                      std::span<const NodeId> projections) {
  const Graph& graph = view.graph();
  for (const NodeId node : projections) zones[node] = Colour::host;
  for (const NodeId node : graph.nodes()) {
    if (zones[node] != Colour::host) zones[node] = Colour{selector->select(view[node])};
  }
  for (const NodeId node : projections) {
    if (tuple_of(graph, node) != none<NodeId>) zones[node] = zones[tuple_of(graph, node)];
  }
  Selection selection;
  selection.judged_alone = true;
  selection.offer.units = tuple_units(graph, projections, zones);
  selection.offer.colours = std::move(zones);
  selection.selectors.push_back(std::move(selector));
  return selection;
}

}  // namespace

Selection select_nodes(const Graph& graph, const Mirror& mirror, Property& property, Colours zones,
                       Purpose purpose, Reasons* reasons) {
  const GraphView view(graph, mirror, reasons);
  const std::vector<NodeId> projections = projections_in(graph);
  for (const NodeId node : std::views::reverse(projections)) {
    const NodeId tuple = tuple_of(graph, node);
    if (zones[node] != Colour::host || tuple == none<NodeId>) continue;
    zones[tuple] = Colour::host;
    view[tuple].refuse(
        [] { return Reason{ReasonKind::projection, "a projection of it must stay"}; });
  }

  auto selector = fresh_selector(property);
  if (selector->judges_nodes_alone()) {
    return judge_alone(view, std::move(selector), std::move(zones), projections);
  }
  Driver driver(view, property, std::move(zones), purpose);
  driver.seed_all(std::move(selector));
  while (purpose == Purpose::fuse && driver.split_cycles(projections)) {
  }
  return std::move(driver).finish();
}

std::vector<Candidate> Selection::candidates(const GraphView& view,
                                             std::span<const NodeId> members) const {
  std::vector<Candidate> found;
  std::map<SubgraphId, std::size_t> position;
  for (const NodeId node : members) {
    const SubgraphId candidate = judged_alone ? SubgraphId{} : candidate_of[node];
    const auto [entry, is_new] = position.try_emplace(candidate, found.size());
    if (is_new)
      found.push_back({.selector = judged_alone ? selectors[0].get() : selector_of[candidate]});
    found[entry->second].nodes.push_back(view[node]);
  }
  return found;
}

}  // namespace dagcut
