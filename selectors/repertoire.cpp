#include "dagcut/selectors/repertoire.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "quantised_units.hpp"
#include "rulebook.hpp"
#include "tiling.hpp"

namespace dagcut {
namespace {

using selectors::OperatorFacts;
using selectors::OperatorTable;
using selectors::Rulebook;
using selectors::TileId;
using selectors::Tiling;
using SharedRules = std::shared_ptr<const Rulebook>;

class OperatorSelector final : public NodeSelector {
 public:
  explicit OperatorSelector(SharedRules rules) noexcept : rules_(std::move(rules)) {}

  bool select(NodeView node) override {
    const OpId op = node.op_id();
    if (verdicts_.has(op) && verdicts_[op] <= Verdict::yes && !node.traits().has_bodies)
        [[likely]] {
      return verdicts_[op] == Verdict::yes;
    }
    return judge(node);
  }

 private:
  /// For all of an operator's nodes without bodies.
  enum class Verdict : std::uint8_t { no, yes, depends };

  [[gnu::noinline]] bool judge(NodeView node) {
    if (!operators_) {
      operators_.emplace(*rules_, node.graph());
      verdicts_.assign(node.graph().tables().operators.size(), Verdict::depends);
    }
    const OperatorFacts& facts = (*operators_)[node];
    if (!facts.listed || facts.constraints->empty()) {
      verdicts_[node.op_id()] = facts.listed ? Verdict::yes : Verdict::no;
    }
    return operators_->accepts(node);
  }

  SharedRules rules_;
  std::optional<OperatorTable> operators_;
  IdMap<OpId, Verdict> verdicts_;
};

/// Takes the tile that has its seed, or else the seed as a single operator.
class TileSelector final : public MatchingSelector {
 public:
  explicit TileSelector(SharedRules rules) noexcept : rules_(std::move(rules)) {}

  bool select(NodeView seed) override {
    const GraphView& view = seed.scope();
    const auto& tiling = view.memo(rules_, [&] { return std::make_shared<Tiling>(rules_, view); });
    if (!choose(*tiling, seed)) return false;
    tiling_ = tiling;
    seed_ = seed.id();
    return true;
  }

  bool select_input(NodeView /*member*/, NodeView producer) override { return takes(producer); }
  bool select_output(NodeView /*member*/, NodeView consumer) override { return takes(consumer); }

  void filter(std::vector<NodeView>& region) override {
    if (region.empty()) return;
    catch_up(region.front().scope());
    // The region also has the projections of its members, which nobody is asked about.
    const auto is_wanted = [&](NodeView node) { return node.id() == seed_ || takes(node); };
    if (size_ == 0 || std::cmp_less(std::ranges::count_if(region, is_wanted), size_))
      region.clear();
  }

  void reset() override { stale_ = true; }

  [[nodiscard]] bool judged_seed_alone() const noexcept override { return tile_ == none<TileId>; }

  [[nodiscard]] std::optional<Match> match() const override {
    return tile_ == none<TileId> ? std::nullopt : std::optional(tiling_->match(tile_));
  }

 private:
  bool choose(Tiling& tiling, NodeView seed) {
    tile_ = tiling.whole_tile_at(seed);
    size_ = tile_ != none<TileId> ? tiling.size_of(tile_) : tiling.accepts_alone(seed) ? 1 : 0;
    return size_ != 0;
  }

  /// After a reset the seed lies in a smaller piece, where its tile may no longer fit.
  void catch_up(const GraphView& view) {
    if (stale_) [[unlikely]] {
      stale_ = false;
      choose(*tiling_, view[seed_]);
    }
  }

  bool takes(NodeView node) {
    catch_up(node.scope());
    return tile_ != none<TileId> && tiling_->tile_at(node.id()) == tile_;
  }

  SharedRules rules_;
  std::shared_ptr<Tiling> tiling_;
  NodeId seed_{};
  TileId tile_ = none<TileId>;
  std::size_t size_ = 0;
  bool stale_ = false;
};

std::unique_ptr<Selector> selector_for(const SharedRules& rules) {
  if (rules->has_units()) return std::make_unique<TileSelector>(rules);
  return std::make_unique<OperatorSelector>(rules);
}

}  // namespace

std::vector<std::string> operators_in(const Repertoire& repertoire) {
  std::set<std::string> names(std::from_range, repertoire.operators.names);
  for (const Pattern& pattern : repertoire.patterns) {
    for (const Pattern::Step& step : pattern.steps()) names.insert_range(step.operators);
  }
  for (const QuantisedRule& rule : repertoire.quantised) {
    names.insert({"DequantizeLinear", "QuantizeLinear"});
    names.insert_range(rule.operators);
    names.insert_range(rule.followers);
  }
  return {names.begin(), names.end()};
}

SelectorFactory selectors_for(const Repertoire& repertoire, std::string_view waived) {
  return [rules = std::make_shared<const Rulebook>(repertoire, waived)] {
    return selector_for(rules);
  };
}

RepertoireProperty::RepertoireProperty(std::string name, Repertoire repertoire, Grouping grouping)
    : CreateProperty(std::move(name), {}, grouping),
      repertoire_(std::move(repertoire)),
      rules_(std::make_shared<const Rulebook>(repertoire_, "")) {
  attributes.set(constraints_attribute, rules_->constraint_names());
}

void RepertoireProperty::before_pass(const Graph& /*graph*/, const Attributes& options) {
  std::string_view waived;
  if (options.has(relax_option)) waived = options.get<std::string>(relax_option);
  if (waived != rules_->waived()) rules_ = std::make_shared<const Rulebook>(repertoire_, waived);
}

std::unique_ptr<Selector> RepertoireProperty::make_selector() { return selector_for(rules_); }

std::vector<Use> RepertoireProperty::uses_to_unshare(const GraphView& graph) {
  std::vector<Use> uses;
  if (rules_->quantised().empty()) return uses;
  OperatorTable operators(*rules_, graph.graph());
  for (const NodeView node : graph.nodes()) {
    const auto unit = unit_around(node, operators);
    if (!unit || !rule_for(*unit, operators)) continue;
    for (std::uint32_t position = 0; const ValueView input : node.inputs()) {
      const auto producer = input.producer();
      if (producer && selectors::dequantises(*producer) && unit->shares(*producer)) {
        uses.emplace_back(node.id(), position);
      }
      ++position;
    }
  }
  return uses;
}

std::optional<Match> match_of(const Selector* selector) {
  const auto* matching = dynamic_cast<const MatchingSelector*>(selector);
  return matching == nullptr ? std::nullopt : matching->match();
}

}  // namespace dagcut
