#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/selectors/repertoire.hpp"

#include "variants.hpp"

namespace dagcut::selectors {

/// One of the distinct lists of operator names that patterns and rules hold.
enum class ListId : std::uint32_t {};
/// Ids ascend from the variant that wins most to the one that wins least.
enum class VariantId : std::uint32_t {};

/// What a rulebook says of one operator.
struct OperatorFacts {
  /// The operator set accepts it.
  bool listed = false;
  bool in_patterns = false;
  const Constraints* constraints = nullptr;
  IdMap<ListId, std::uint8_t> in_list{};

  [[nodiscard]] bool is_in(ListId list) const noexcept { return in_list[list] != 0; }
};

/// A repertoire made ready for matching: names interned, constraints under their full names, and
/// optional steps expanded. It never changes, and knows no graph.
class Rulebook {
 public:
  struct Step {
    std::string name;
    ListId operators;
    Constraints constraints;
    bool may_escape;
  };
  struct Recipe {
    std::string name;
    std::vector<Step> steps;
    ListId commutative;
  };
  struct Entry {
    const Recipe* recipe;
    Variant variant;

    [[nodiscard]] const Step& step(std::size_t position) const noexcept {
      return recipe->steps[variant.steps[position].source];
    }
  };
  struct UnitRule {
    QuantisedRule rule;
    /// What its constraints' names start with.
    std::string prefix;
    /// Nothing means those of the operator set.
    std::optional<ListId> operators;
    ListId followers;
  };

  Rulebook(const Repertoire& repertoire, std::string_view waived);
  Rulebook(const Rulebook&) = delete;
  Rulebook& operator=(const Rulebook&) = delete;

  [[nodiscard]] OperatorFacts facts_of(const Operator& op) const;

  [[nodiscard]] std::string_view waived() const noexcept { return waived_; }
  /// All that could be waived, sorted.
  [[nodiscard]] std::vector<std::string> constraint_names() const {
    return {std::from_range, constraint_names_};
  }
  [[nodiscard]] bool accepts_unlisted() const noexcept { return all_but_; }
  [[nodiscard]] bool has_units() const noexcept { return !recipes_.empty() || !quantised_.empty(); }
  [[nodiscard]] const std::deque<Recipe>& recipes() const noexcept { return recipes_; }
  [[nodiscard]] const IdMap<VariantId, Entry>& variants() const noexcept { return variants_; }
  [[nodiscard]] const std::vector<UnitRule>& quantised() const noexcept { return quantised_; }

 private:
  using Names = std::set<std::string, std::less<>>;

  ListId intern(const std::vector<std::string>& operators);
  [[nodiscard]] Constraints under(const std::string& prefix, const Constraints& constraints);
  [[nodiscard]] bool waives(const std::string& name);
  void add(const OperatorSet& operators);
  void add(const Pattern& pattern);
  void add(QuantisedRule rule);

  std::string waived_;
  bool all_but_;
  Names listed_;
  Names in_patterns_;
  Names constraint_names_;
  Constraints defaults_;
  std::map<std::string, Constraints, std::less<>> constraints_;
  std::map<Names, ListId> lists_;
  std::deque<Recipe> recipes_;
  IdMap<VariantId, Entry> variants_;
  std::vector<UnitRule> quantised_;
};

/// A rulebook's facts for the operators of one graph, each worked out when first needed.
class OperatorTable {
 public:
  OperatorTable(const Rulebook& rules, const Graph& graph)
      : rules_(&rules), facts_(graph.tables().operators.size()) {}

  [[nodiscard]] const Rulebook& rules() const noexcept { return *rules_; }

  [[nodiscard]] const OperatorFacts& operator[](NodeView node) {
    OperatorFacts& facts = facts_[node.op_id()];
    if (facts.constraints == nullptr) [[unlikely]] {
      facts = rules_->facts_of(node.op());
    }
    return facts;
  }

  /// Whether the operator set takes the node. If not, the node is refused with the reason.
  [[nodiscard]] bool accepts(NodeView node) {
    const OperatorFacts& facts = (*this)[node];
    if (!facts.listed) return false;
    const Traits traits = node.traits();
    if (traits.has_bodies && !traits.open_bodies && rules_->accepts_unlisted()) [[unlikely]] {
      return node.refuse([] {
        return Reason{ReasonKind::not_listed, "a custom operator with bodies must be listed"};
      });
    }
    return satisfies(node, *facts.constraints);
  }

 private:
  const Rulebook* rules_;
  IdMap<OpId, OperatorFacts> facts_;
};

}  // namespace dagcut::selectors
