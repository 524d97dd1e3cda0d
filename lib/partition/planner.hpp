#pragma once

#include <optional>
#include <set>
#include <string>

#include "dagcut/partition/pass.hpp"

#include "partition/cut/profit.hpp"
#include "partition/fusion.hpp"
#include "partition/grouping/admission.hpp"
#include "partition/grouping/draft.hpp"
#include "partition/mirrored_scopes.hpp"
#include "partition/selection.hpp"

namespace dagcut {

/// Takes one create property over a graph and its bodies, from selection to a plan.
class Planner {
 public:
  struct Settings {
    Grouping grouping = Grouping::each;
    Limits limits{};
    /// The id of the first subgraph.
    std::uint32_t first_serial = 0;
    bool explain = false;
    bool refine = false;
    /// If not null, only what pays is offloaded. It is given `options`.
    CostModel* costs = nullptr;
    const Attributes* options = nullptr;
    /// Operators to take as if the selectors did: see Supposition.
    std::span<const std::string> supposed{};
    /// Only `count` will be called, so subgraphs need not be formed.
    bool count_only = false;
  };

  struct Outcome {
    std::vector<Layout> layouts;
    Replacements replacements;
    /// Empty unless reasons were asked for.
    IdMap<ScopeId, ScopeTrace> traces;
    /// Only with costs.
    std::optional<Estimate> estimate;
  };

  /// Selects and groups. No hook but the selectors' is called yet.
  Planner(const MirroredScopes& graph, CreateProperty& property, Settings settings);

  /// How many subgraphs there are if the property refuses none.
  [[nodiscard]] std::size_t count() &&;

  /// Offers each subgraph to the property until all are accepted or gone.
  [[nodiscard]] Outcome settle() &&;

 private:
  struct Work {
    Selection selection;
    ValueCosts costs;
    std::optional<Draft> draft;
    std::optional<Profit> profit;
    /// The nodes that were taken on a supposition. Empty if there are none.
    Colours supposed;
    /// The serial of each settled subgraph, kept at its first node.
    IdMap<NodeId, std::optional<std::uint32_t>> serial_at;
  };

  [[nodiscard]] Reasons* reasons(ScopeId scope);
  [[nodiscard]] GraphView view(ScopeId scope);
  [[nodiscard]] bool runs_on_host(ScopeId scope) const;
  [[nodiscard]] bool is_pinned(const Graph& graph, NodeId node) const;
  [[nodiscard]] bool bodies_are_accepted(ScopeId scope, NodeView node) const;

  void select(ScopeId scope);
  void draft(ScopeId scope);
  [[nodiscard]] bool has_draft(ScopeId scope);
  void admit(std::span<const ScopeId> scopes, std::uint32_t first = 0);
  [[nodiscard]] Layout settle(ScopeId scope);
  [[nodiscard]] bool negotiate(ScopeId scope, const Layout& layout);
  void complete_trace(ScopeId scope);
  [[nodiscard]] std::optional<Estimate> estimate() const;

  const MirroredScopes& graph_;
  CreateProperty& property_;
  Settings settings_;
  std::set<std::string, std::less<>> pinned_;
  IdMap<ScopeId, Work> work_;
  IdMap<ScopeId, ScopeTrace> traces_;
  Negotiator negotiator_;
  std::uint32_t next_serial_;
  /// How many more subgraphs `max_subgraphs` allows.
  std::optional<std::size_t> room_;
};

/// Calls the property's hooks again for the subgraphs of a plan that fits the graph.
/// Throws Error if it no longer selects or accepts them.
[[nodiscard]] Replacements recreate(const MirroredScopes& graph, const Plan& plan,
                                    CreateProperty& property);

}  // namespace dagcut
