#include "partition/boundary_types.hpp"

#include <fmt/format.h>

#include "partition/grouping/node_sets.hpp"
#include "partition/grouping/quotient.hpp"

namespace dagcut {
namespace {

class Encloser {
 public:
  Encloser(const GraphView& view, Offer& offer)
      : view_(view),
        offer_(offer),
        units_(view.graph().node_count()),
        encloses_(view.graph().node_count(), none<ValueId>),
        leaks_(view.graph().node_count(), none<ValueId>) {
    units_.unite(offer.units);
  }

  void enclose(ValueId value) {
    const NodeId producer = view_.mirror().producer(value);
    const Colour home = producer == none<NodeId> ? Colour::host : offer_.colours[producer];
    if (view_.graph().is_output(value) && home != Colour::host) leaks_[producer] = value;
    for (const NodeId reader : view_.mirror().readers(value)) {
      if (offer_.colours[reader] != home) {
        leaks_[reader] = value;
        if (home != Colour::host) leaks_[producer] = value;
      } else if (home != Colour::host) {
        units_.unite(producer, reader);
        encloses_[producer] = value;
      }
    }
  }

  void finish() {
    drop_leaking_units();
    resolve_cycles();
    drop_leaking_units();
  }

 private:
  void drop_leaking_units() {
    const Graph& graph = view_.graph();
    for (const NodeId node : graph.nodes()) {
      if (leaks_[node] != none<ValueId>) leaks_[units_.root(node)] = leaks_[node];
    }
    for (const NodeId node : graph.nodes()) {
      const ValueId value = leaks_[units_.root(node)];
      if (value == none<ValueId> || offer_.colours[node] == Colour::host) continue;
      offer_.colours[node] = Colour::host;
      view_[node].refuse([&] {
        return Reason{ReasonKind::boundary_type,
                      fmt::format("'{}' would cross a boundary as {}", graph.name(value),
                                  to_string(graph.type(value)))};
      });
    }
    offer_.units = units_.sets(offer_.colours);
  }

  /// A cycle of one colour becomes one unit. On any other, the merged units give way.
  void resolve_cycles() {
    const Quotient quotient = collapse(view_.mirror().dag(), offer_.units);
    NodeSets cycles = quotient.lower(cycles_of(quotient.producers));
    const auto members = invert(cycles.set_of, cycles.count);
    for (const SubgraphId cycle : members.keys()) {
      const auto nodes = members[cycle];
      const bool is_plain = std::ranges::all_of(
          nodes, [&](NodeId node) { return offer_.colours[node] == offer_.colours[nodes[0]]; });
      for (const NodeId node : nodes) {
        if (is_plain) {
          units_.unite(nodes[0], node);
        } else {
          leaks_[node] = encloses_[node];
        }
      }
    }
  }

  const GraphView& view_;
  Offer& offer_;
  DisjointSets units_;
  /// For each node, a forbidden value of its own that ties it to others.
  IdMap<NodeId, ValueId> encloses_;
  /// For each node, a forbidden value that its unit cannot keep inside.
  IdMap<NodeId, ValueId> leaks_;
};

}  // namespace

void enclose_forbidden_types(const GraphView& view, const std::function<bool(const Type&)>& allowed,
                             Offer& offer) {
  const Graph& graph = view.graph();
  IdMap<TypeId, std::optional<bool>> verdicts(graph.tables().types.size());
  Encloser encloser(view, offer);
  for (const ValueId value : graph.values()) {
    if (graph.is_weight(value)) continue;
    auto& verdict = verdicts[graph.type_id(value)];
    if (!verdict) verdict = allowed(graph.type(value));
    if (!*verdict) encloser.enclose(value);
  }
  encloser.finish();
}

}  // namespace dagcut
