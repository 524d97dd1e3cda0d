#pragma once

#include <optional>
#include <span>

#include "dagcut/partition/cost_model.hpp"

namespace dagcut {

/// The times at stake in one graph or body. It borrows the mirror and the costs.
class Profit {
 public:
  /// Throws Error if a price is missing, negative or not finite.
  Profit(const Mirror& mirror, const ValueCosts& costs, Prices prices);

  [[nodiscard]] const Prices& prices() const noexcept { return prices_; }
  /// With nothing offloaded.
  [[nodiscard]] double host_time() const noexcept;
  /// How much less it takes with these subgraphs. Linear time.
  [[nodiscard]] double saving(const NodeSets& subgraphs) const;

  /// The colours of the units that save the most if launches are free; the host's for the others.
  /// Cost: one minimum cut.
  [[nodiscard]] Colours best_choice(const Offer& offer) const;

  /// For each subgraph from `first` on that does not earn its launch, what it saves before that.
  /// Those that are left save something together, if any are. Linear time.
  [[nodiscard]] IdMap<SubgraphId, std::optional<double>> losers(const NodeSets& subgraphs,
                                                                std::uint32_t first) const;

 private:
  class Ledger;

  [[nodiscard]] bool is_needed_on_host(ValueId value) const noexcept;

  const Mirror& mirror_;
  const ValueCosts& costs_;
  Prices prices_;
};

}  // namespace dagcut
