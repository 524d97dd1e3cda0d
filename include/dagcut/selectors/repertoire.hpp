#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/property.hpp"
#include "dagcut/selectors/operator_set.hpp"
#include "dagcut/selectors/pattern.hpp"
#include "dagcut/selectors/quantised.hpp"

namespace dagcut {

namespace selectors {
class Rulebook;
}

/// All that a backend runs. Any part may be empty.
///
/// Where matches overlap, the longest wins, then the pattern listed first, then the match that
/// ends first. Single operators take what is left.
struct Repertoire {
  /// Its constraints also hold for the operators in patterns and quantised units.
  OperatorSet operators{};
  std::vector<Pattern> patterns{};
  /// With any rule, no quantised unit is ever split. It is taken if a rule allows it or a pattern
  /// covers it, and otherwise all of it stays on the host.
  std::vector<QuantisedRule> quantised{};
};

/// Every operator that it names, sorted: what `Backend::operators` should hold.
[[nodiscard]] std::vector<std::string> operators_in(const Repertoire& repertoire);

/// Selectors for a repertoire, without the constraint that reasons call `waived`. With single
/// operators only, they judge nodes alone. The factory may serve any graphs, on any threads.
///
/// Cost: the first selector on a graph finds all matches, in time linear in the graph and almost
/// independent of the number of patterns. After that a selector is a look-up.
[[nodiscard]] SelectorFactory selectors_for(const Repertoire& repertoire,
                                            std::string_view waived = {});

/// The caller's option that names a constraint for every RepertoireProperty to waive.
inline constexpr std::string_view relax_option = "relax";
/// The attribute in which a RepertoireProperty lists the names that `relax` may have.
inline constexpr std::string_view constraints_attribute = "constraints";

/// Offloads a repertoire. Beyond what its selectors do, it gives each quantised unit its own copy
/// of a DequantizeLinear that others read too, and heeds the option `relax`.
class RepertoireProperty : public CreateProperty {
 public:
  RepertoireProperty(std::string name, Repertoire repertoire, Grouping grouping = Grouping::each);

  [[nodiscard]] const Repertoire& repertoire() const noexcept { return repertoire_; }

  void before_pass(const Graph& graph, const Attributes& options) override;
  [[nodiscard]] std::unique_ptr<Selector> make_selector() override;
  [[nodiscard]] std::vector<Use> uses_to_unshare(const GraphView& graph) override;

 private:
  Repertoire repertoire_;
  std::shared_ptr<const selectors::Rulebook> rules_;
};

/// Which node matched which step.
struct Match {
  /// The pattern's, or the quantised rule's.
  std::string name{};
  /// Skipped steps are absent. A quantised unit has "operator", and may have "follower".
  std::map<std::string, NodeId, std::less<>> steps{};
};

/// A selector that can tell what it matched.
class MatchingSelector : public Selector {
 public:
  [[nodiscard]] virtual std::optional<Match> match() const = 0;
};

/// Nothing unless the selector's region is a pattern's match or a quantised unit.
[[nodiscard]] std::optional<Match> match_of(const Selector* selector);

}  // namespace dagcut
