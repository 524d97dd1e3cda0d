#include "partition/cut/profit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"

#include "partition/cut/min_cut.hpp"
#include "partition/grouping/node_sets.hpp"

namespace dagcut {
namespace {

/// Dropping a subgraph can turn its neighbour into a loser. Each sweep follows such a chain in one
/// direction to its end.
constexpr int most_sweeps = 8;

/// Returns their sum.
double checked(std::span<const double> times, std::size_t count, std::string_view kind) {
  if (times.size() != count) {
    throw Error(fmt::format("its costs give {} {} times, not {}", times.size(), kind, count));
  }
  for (const double time : times) {
    if (time >= 0 && std::isfinite(time)) continue;
    throw Error(fmt::format("its costs give a {} time of {}", kind, time),
                "times must be finite and not negative");
  }
  return std::reduce(times.begin(), times.end());
}

}  // namespace

/// Counts the uses of each value on each side, as subgraphs move.
class Profit::Ledger {
 public:
  Ledger(const Profit& profit, const NodeSets& subgraphs)
      : profit_(profit),
        members_(invert(subgraphs.set_of, subgraphs.count)),
        results_(bucket<SubgraphId, ValueId>(
            subgraphs.count, [&](const auto& put) { list_results(subgraphs, put); })),
        on_device_(profit.mirror_.value_count()) {
    for (const SubgraphId subgraph : members_.keys()) saving_ += offload(subgraph);
  }

  [[nodiscard]] double saving() const noexcept { return saving_; }

  /// Each returns what the subgraph saves, given where the others are.
  double offload(SubgraphId subgraph) { return move(subgraph, 1); }
  double withdraw(SubgraphId subgraph) { return move(subgraph, -1); }

 private:
  void list_results(const NodeSets& subgraphs, const auto& put) const {
    for (const ValueId value : profit_.mirror_.values()) {
      const NodeId producer = profit_.mirror_.producer(value);
      if (producer == none<NodeId> || set_of(subgraphs, producer) == none<SubgraphId>) continue;
      put(subgraphs.set_of[producer], value);
    }
  }

  [[nodiscard]] int crosses(ValueId value) const {
    const bool all_on_device =
        !profit_.is_needed_on_host(value) &&
        std::cmp_equal(on_device_[value], profit_.mirror_.readers(value).size() + 1);
    return on_device_[value] > 0 && !all_on_device ? 1 : 0;
  }

  double move(SubgraphId subgraph, int direction) {
    const Prices& prices = profit_.prices_;
    double saved = -prices.launch;
    const auto use = [&](ValueId value) {
      const int crossed = crosses(value);
      on_device_[value] += direction;
      saved -= direction * (crosses(value) - crossed) * prices.transfer[value];
    };
    for (const NodeId node : members_[subgraph]) {
      saved += prices.host[node] - prices.device[node];
      for (const ValueId value : profit_.mirror_.operands(node)) {
        if (value != omitted) use(value);
      }
    }
    std::ranges::for_each(results_[subgraph], use);
    return saved;
  }

  const Profit& profit_;
  Lists<SubgraphId, NodeId> members_;
  Lists<SubgraphId, ValueId> results_;
  /// How many of each value's producer and readers are offloaded.
  IdMap<ValueId, std::int32_t> on_device_;
  double saving_ = 0;
};

Profit::Profit(const Mirror& mirror, const ValueCosts& costs, Prices prices)
    : mirror_(mirror), costs_(costs), prices_(std::move(prices)) {
  const double total = checked(prices_.host, mirror.node_count(), "host") +
                       checked(prices_.device, mirror.node_count(), "device") +
                       checked(prices_.transfer, mirror.value_count(), "transfer") +
                       checked({&prices_.launch, 1}, 1, "launch");
  // Sums count each price a few times at most, or once for each subgraph.
  checked(std::array{total * static_cast<double>(mirror.node_count() + 8)}, 1, "total");
  for (const ValueId value : mirror.values()) {
    if (costs[value].weight || costs[value].omitted) prices_.transfer[value] = 0;
  }
}

bool Profit::is_needed_on_host(ValueId value) const noexcept {
  return costs_[value].graph_output || mirror_.producer(value) == none<NodeId>;
}

double Profit::host_time() const noexcept {
  return std::accumulate(prices_.host.begin(), prices_.host.end(), 0.0);
}

double Profit::saving(const NodeSets& subgraphs) const { return Ledger(*this, subgraphs).saving(); }

Colours Profit::best_choice(const Offer& offer) const {
  using Vertex = MinCut::Vertex;
  constexpr Vertex host = Vertex::left;
  constexpr Vertex device = Vertex::right;
  MinCut cut;
  IdMap<SubgraphId, Vertex> of_unit(offer.units.count);
  for (Vertex& vertex : of_unit) vertex = cut.add_vertex();
  IdMap<NodeId, Vertex> vertex_of(mirror_.node_count(), host);
  for (const NodeId node : mirror_.nodes()) {
    if (offer.colours[node] == Colour::host) continue;
    const SubgraphId unit = set_of(offer.units, node);
    vertex_of[node] = unit == none<SubgraphId> ? cut.add_vertex() : of_unit[unit];
    cut.penalise(vertex_of[node], device, prices_.host[node]);
    cut.penalise(host, vertex_of[node], prices_.device[node]);
  }
  std::vector<Vertex> users;
  for (const ValueId value : mirror_.values()) {
    users.clear();
    if (is_needed_on_host(value)) users.push_back(host);
    if (mirror_.producer(value) != none<NodeId>)
      users.push_back(vertex_of[mirror_.producer(value)]);
    for (const NodeId reader : mirror_.readers(value)) users.push_back(vertex_of[reader]);
    cut.penalise_split(users, prices_.transfer[value]);
  }

  const auto sides = std::move(cut).solve();
  Colours colours = offer.colours;
  for (const NodeId node : mirror_.nodes()) {
    if (sides[vertex_of[node]] == host) colours[node] = Colour::host;
  }
  return colours;
}

IdMap<SubgraphId, std::optional<double>> Profit::losers(const NodeSets& subgraphs,
                                                        std::uint32_t first) const {
  Ledger ledger(*this, subgraphs);
  IdMap<SubgraphId, std::optional<double>> losers(subgraphs.count);
  std::vector<SubgraphId> left(std::from_range, ids(SubgraphId{first}, subgraphs.count - first));
  const auto loses = [&](SubgraphId subgraph) {
    const double saved = ledger.withdraw(subgraph);
    if (saved > 0) {
      ledger.offload(subgraph);
    } else {
      losers[subgraph] = saved + prices_.launch;
    }
    return saved <= 0;
  };
  for (int sweep = 0; sweep < most_sweeps && std::erase_if(left, loses) > 0; ++sweep) {
    std::ranges::reverse(left);
  }

  // Each may pay only because the others keep its values on the device.
  double together = 0;
  for (const SubgraphId subgraph : left) together += ledger.withdraw(subgraph);
  if (together > 0) return losers;
  for (const SubgraphId subgraph : left) {
    losers[subgraph] = together / static_cast<double>(left.size()) + prices_.launch;
  }
  return losers;
}

}  // namespace dagcut
