#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dagcut/partition/plan.hpp"
#include "dagcut/partition/replacement.hpp"
#include "dagcut/partition/selector.hpp"

namespace dagcut {

/// Nodes that one selector chose together.
struct Candidate {
  /// In topological order.
  std::vector<NodeView> nodes{};
  /// In the state in which it finished. It is of a type that the property's own factory made.
  Selector* selector = nullptr;
};

/// What a property's selectors chose in one graph or body.
struct Selection {
  /// The units are the candidates; if nodes were judged alone, tuples with their projections.
  Offer offer;
  bool judged_alone = false;
  std::vector<std::unique_ptr<Selector>> selectors;
  /// The candidates as selection left them. Empty if nodes were judged alone.
  IdMap<NodeId, SubgraphId> candidate_of;
  IdMap<SubgraphId, Selector*> selector_of;

  /// `members`, which ascend, by candidate.
  [[nodiscard]] std::vector<Candidate> candidates(const GraphView& view,
                                                  std::span<const NodeId> members) const;
};

/// A subgraph on offer to a property. Like every view, it expires when the hook returns.
class Subgraph {
 public:
  /// Where a subgraph lies. The pass fills this in.
  struct Site {
    const GraphView* view = nullptr;
    const Layout* layout = nullptr;
    const Selection* selection = nullptr;
    Ports ports = Ports::per_value;
  };

  Subgraph(const Site& site, SubgraphId index, std::uint32_t id,
           const std::vector<Feed>& feeds) noexcept
      : site_(&site), index_(index), id_(id), feeds_(&feeds) {}

  /// Differs for every subgraph that the run replaces.
  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }
  [[nodiscard]] const GraphView& scope() const noexcept { return *site_->view; }

  /// In topological order.
  [[nodiscard]] auto nodes() const { return scope().each(site_->layout->members[index_]); }
  /// The outside values that it reads, weights included, in order of first use.
  [[nodiscard]] auto inputs() const { return scope().each(site_->layout->inputs[index_]); }
  /// Its values that are needed outside, in order of production.
  [[nodiscard]] auto outputs() const { return scope().each(site_->layout->outputs[index_]); }
  /// The inputs as `prepare_inputs` left them.
  [[nodiscard]] const std::vector<Feed>& feeds() const noexcept { return *feeds_; }

  /// In the order of their first nodes. Under a selector that judges nodes alone there is one.
  [[nodiscard]] std::vector<Candidate> candidates() const;

  /// A copy as a graph of its own, with `inputs()` and `outputs()` as its ports. It never expires.
  [[nodiscard]] Graph extract() const;

 private:
  const Site* site_;
  SubgraphId index_;
  std::uint32_t id_;
  const std::vector<Feed>* feeds_;
};

}  // namespace dagcut
