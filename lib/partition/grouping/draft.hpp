#pragma once

#include <concepts>
#include <span>

#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/limits.hpp"
#include "dagcut/partition/pass.hpp"

namespace dagcut {

class Profit;

/// The subgraphs of one graph while they are being decided: grouped, held to the limits on size,
/// and legal after every change. Like grouping, it needs no Graph.
class Draft {
 public:
  /// Borrows `mirror`, `costs`, `limits`, and `trace` if that is not null. Linear time.
  Draft(const Mirror& mirror, const ValueCosts& costs, Offer offer, Grouping grouping,
        const Limits& limits, ScopeTrace* trace);

  /// Under `fewest`, with one colour and no limit on size: `subgraphs()` has only its count.
  struct CountOnly {};
  Draft(const Mirror& mirror, const ValueCosts& costs, Offer offer, const Limits& limits,
        CountOnly /*tag*/);

  [[nodiscard]] const NodeSets& subgraphs() const noexcept { return subgraphs_; }
  [[nodiscard]] const Offer& offer() const noexcept { return offer_; }
  /// For the units now in subgraphs.
  [[nodiscard]] std::uint32_t lower_bound();

  /// Takes a node off the offer. Its whole unit must follow, and then `tidy` or `regroup`.
  template <std::invocable MakeReason>
  void send_to_host(NodeId node, const MakeReason& make_reason) {
    offer_.colours[node] = Colour::host;
    if (offer_.units.count > 0) offer_.units.set_of[node] = none<SubgraphId>;
    if (subgraphs_.count > 0) subgraphs_.set_of[node] = none<SubgraphId>;
    if (trace_ != nullptr) trace_->reasons.insert_or_assign(node, make_reason());
    lower_bound_.reset();
  }

  /// Sends to the host the subgraphs for which `should_go(SubgraphId)` holds, and tidies.
  void drop(const auto& should_go, const auto& reason_for) {
    for (const NodeId node : subgraphs_.set_of.keys()) {
      const SubgraphId subgraph = subgraphs_.set_of[node];
      if (subgraph != none<SubgraphId> && should_go(subgraph)) {
        send_to_host(node, [&] { return reason_for(subgraph); });
      }
    }
    tidy();
  }

  /// Renumbers the subgraphs after whole ones were sent to the host.
  void tidy();

  /// Groups anew all that is on offer outside `settled`. Those stay as they are, and come first.
  void regroup(const NodeSets& settled);

  /// Keeps the minimum cut or all that is on offer, whichever saves more once the subgraphs that
  /// do not earn their launch are gone.
  void keep_what_pays(const Profit& profit);
  /// Sends to the host the subgraphs from `first` on that do not earn their launch.
  void drop_unprofitable(const Profit& profit, std::uint32_t first = 0);

  /// Moves units between the subgraphs so that fewer bytes cross.
  void refine(Ports ports);

 private:
  void drop_oversized_units();
  void form(const Offer& offer, const NodeSets& settled);
  void split_oversized(const NodeSets& units);

  const Mirror& mirror_;
  const ValueCosts& costs_;
  const Limits& limits_;
  ScopeTrace* trace_;
  Grouping grouping_;
  Offer offer_;
  NodeSets subgraphs_;
  std::optional<std::uint32_t> lower_bound_;
};

}  // namespace dagcut
