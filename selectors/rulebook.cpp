#include "rulebook.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace dagcut::selectors {

Rulebook::Rulebook(const Repertoire& repertoire, std::string_view waived)
    : waived_(waived), all_but_(repertoire.operators.all_but) {
  add(repertoire.operators);
  for (const Pattern& pattern : repertoire.patterns) add(pattern);
  for (const QuantisedRule& rule : repertoire.quantised) add(rule);
  std::ranges::stable_sort(variants_, std::greater{},
                           [](const Entry& entry) { return entry.variant.steps.size(); });
}

OperatorFacts Rulebook::facts_of(const Operator& op) const {
  const std::string full_name = qualified_name(op);
  const auto among = [&](const Names& names) {
    return names.contains(op.name) || names.contains(full_name);
  };
  auto own = constraints_.find(full_name);
  if (own == constraints_.end()) own = constraints_.find(op.name);

  OperatorFacts facts{.listed = among(listed_) != all_but_,
                      .in_patterns = among(in_patterns_),
                      .constraints = own == constraints_.end() ? &defaults_ : &own->second,
                      .in_list = IdMap<ListId, std::uint8_t>(lists_.size())};
  for (const auto& [names, list] : lists_) facts.in_list[list] = among(names) ? 1 : 0;
  return facts;
}

ListId Rulebook::intern(const std::vector<std::string>& operators) {
  return lists_.try_emplace(Names(std::from_range, operators), id_at<ListId>(lists_.size()))
      .first->second;
}

bool Rulebook::waives(const std::string& name) {
  constraint_names_.insert(name);
  return name == waived_;
}

Constraints Rulebook::under(const std::string& prefix, const Constraints& constraints) {
  Constraints named;
  for (Constraint constraint : constraints) {
    constraint.name = prefix + '.' + constraint.name;
    if (constraint.holds && !waives(constraint.name)) named.push_back(std::move(constraint));
  }
  return named;
}

void Rulebook::add(const OperatorSet& operators) {
  listed_.insert_range(operators.names);
  defaults_ = under("defaults", operators.defaults);
  // From the most particular to the least: "com.microsoft.Gelu", then "Gelu", then the defaults.
  for (const auto& [op, own] : operators.constraints) {
    std::set<std::string> decided;
    const auto inherit = [&](const std::string& prefix, Constraints level) {
      std::erase_if(level, [&](const Constraint& one) { return decided.contains(one.name); });
      decided.insert_range(std::views::transform(level, &Constraint::name));
      constraints_[op].append_range(under(prefix, level));
    };
    inherit("op." + op, own);
    const auto bare = operators.constraints.find(op.substr(op.rfind('.') + 1));
    if (bare != operators.constraints.end()) inherit("op." + bare->first, bare->second);
    inherit("defaults", operators.defaults);
  }
}

void Rulebook::add(const Pattern& pattern) {
  Recipe& recipe =
      recipes_.emplace_back(pattern.name(), std::vector<Step>{}, intern(pattern.commutative()));
  for (const Pattern::Step& step : pattern.steps()) {
    in_patterns_.insert_range(step.operators);
    recipe.steps.emplace_back(
        step.name, intern(step.operators),
        under(fmt::format("pattern.{}.where.{}", pattern.name(), step.name), step.constraints),
        step.may_escape);
  }
  for (Variant& variant : variants_of(pattern)) variants_.add({&recipe, std::move(variant)});
}

void Rulebook::add(QuantisedRule rule) {
  const std::string prefix = rule.name.empty() ? "quantised" : "quantised." + rule.name;
  rule.activations = under(prefix + ".activations", rule.activations);
  rule.weights = under(prefix + ".weights", rule.weights);
  rule.biases = under(prefix + ".biases", rule.biases);
  if (!rule.forms.empty() && waives(prefix + ".forms")) rule.forms.clear();
  if (rule.matching_scales && waives(prefix + ".matching_scales")) rule.matching_scales = false;
  const auto operators =
      rule.operators.empty() ? std::nullopt : std::optional(intern(rule.operators));
  const ListId followers = intern(rule.followers);
  quantised_.emplace_back(std::move(rule), prefix, operators, followers);
}

}  // namespace dagcut::selectors
