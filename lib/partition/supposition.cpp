#include "partition/supposition.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "partition/grouping/node_sets.hpp"

namespace dagcut {
namespace {

/// Takes each node that it is offered, in the manner of the selectors that it stands in for.
class StandIn final : public Selector {
 public:
  explicit StandIn(bool judges_alone) : judges_alone_(judges_alone) {}

  bool select(NodeView /*seed*/) override { return true; }
  [[nodiscard]] bool judges_nodes_alone() const noexcept override { return judges_alone_; }
  [[nodiscard]] bool judged_seed_alone() const noexcept override { return true; }

 private:
  bool judges_alone_;
};

}  // namespace

Colours suppose(const GraphView& view, std::span<const std::string> operators, Colours open,
                Selection& selection) {
  const Graph& graph = view.graph();
  IdMap<OpId, std::uint8_t> is_named;
  for (const Operator& op : graph.tables().operators) {
    is_named.push_back(std::ranges::contains(operators, op.name) ? 1 : 0);
  }
  if (!std::ranges::contains(is_named, 1)) return {};
  Offer& offer = selection.offer;
  for (const NodeId node : graph.nodes()) {
    const bool is_wanted = (is_named[graph.op_id(node)] != 0) | graph.traits(node).projection;
    open[node] = Colour{(is_wanted & (offer.colours[node] == Colour::host)) * index_of(open[node])};
  }

  CreateProperty stand_in("", [&] { return std::make_unique<StandIn>(selection.judged_alone); });
  Selection more =
      select_nodes(graph, view.mirror(), stand_in, std::move(open), Purpose::fuse, nullptr);
  for (const NodeId node : graph.nodes()) {
    offer.colours[node] = std::max(offer.colours[node], more.offer.colours[node]);
  }
  if (more.offer.units.count > 0) {
    offer.units =
        offer.units.count == 0 ? more.offer.units : concatenate(offer.units, more.offer.units);
  }
  if (!selection.judged_alone) {
    selection.candidate_of = offer.units.set_of;
    selection.selector_of.append_range(more.selector_of);
    std::ranges::move(more.selectors, std::back_inserter(selection.selectors));
  }
  return std::move(more.offer.colours);
}

}  // namespace dagcut
