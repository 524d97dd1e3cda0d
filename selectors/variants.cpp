#include "variants.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace dagcut::selectors {
namespace {

using Operand = Pattern::Operand;
using Steps = std::span<const Pattern::Step>;

/// What `operand` means once skipped steps stand for their first operands.
Operand resolve(Operand operand, Steps steps, const std::vector<bool>& skipped) {
  while (operand.kind == Operand::Kind::step && skipped[operand.step]) {
    const Pattern::Step& step = steps[operand.step];
    const bool unnamed = step.operands.empty() || step.operands[0].kind == Operand::Kind::any;
    operand = unnamed ? Operand{.kind = Operand::Kind::value, .name = step.name} : step.operands[0];
  }
  return operand;
}

/// The steps that still lead to the last one, latest first.
std::vector<std::uint32_t> kept_steps(Steps steps, const std::vector<bool>& skipped) {
  std::vector<bool> reached(steps.size());
  const auto reach = [&](const Operand& operand) {
    const Operand resolved = resolve(operand, steps, skipped);
    if (resolved.kind == Operand::Kind::step) reached[resolved.step] = true;
  };
  reach({.kind = Operand::Kind::step, .step = steps.size() - 1});
  std::vector<std::uint32_t> kept;
  for (auto index = static_cast<std::uint32_t>(steps.size()); index-- > 0;) {
    if (!reached[index]) continue;
    kept.push_back(index);
    std::ranges::for_each(steps[index].operands, reach);
  }
  return kept;
}

std::vector<std::uint32_t> spine_of(const Variant& variant) {
  std::vector<std::vector<std::uint32_t>> longest_from(variant.steps.size());
  for (auto index = static_cast<std::uint32_t>(variant.steps.size()); index-- > 0;) {
    auto& longest = longest_from[index];
    for (const Link& link : variant.steps[index].links) {
      const bool to_step = link.kind == Link::Kind::new_step || link.kind == Link::Kind::same_step;
      if (to_step && longest_from[link.index].size() > longest.size()) {
        longest = longest_from[link.index];
      }
    }
    longest.insert(longest.begin(), index);
  }
  return longest_from.front();
}

Variant link_steps(Steps steps, const std::vector<bool>& skipped,
                   const std::vector<std::uint32_t>& kept) {
  std::set<std::uint32_t> met_steps;
  std::map<std::string, std::uint32_t> values;
  const auto link_to = [&](const Operand& operand) -> Link {
    using enum Link::Kind;
    if (operand.kind == Operand::Kind::step) {
      const auto index =
          static_cast<std::uint32_t>(std::ranges::find(kept, operand.step) - kept.begin());
      return {met_steps.insert(index).second ? new_step : same_step, index, operand.output};
    }
    if (operand.kind == Operand::Kind::value) {
      const auto [entry, is_new] = values.try_emplace(operand.name, values.size());
      return {is_new ? new_value : same_value, entry->second};
    }
    return {.kind = operand.kind == Operand::Kind::number ? number : any, .number = operand.number};
  };

  Variant variant;
  for (const std::uint32_t source : kept) {
    Variant::Step& step = variant.steps.emplace_back(source, steps[source].inputs);
    for (const Operand& written : steps[source].operands) {
      const Operand operand = resolve(written, steps, skipped);
      if (step.inputs == Pattern::Inputs::anywhere && operand.kind != Operand::Kind::step) {
        step.inputs = Pattern::Inputs::at_least;  // The chain now starts here.
      } else {
        step.links.push_back(link_to(operand));
      }
    }
  }
  variant.value_count = static_cast<std::uint32_t>(values.size());
  variant.spine = spine_of(variant);
  return variant;
}

}  // namespace

std::vector<Variant> variants_of(const Pattern& pattern) {
  const Steps steps = pattern.steps();
  const auto optional_count = std::ranges::count_if(steps, &Pattern::Step::optional);
  std::vector<Variant> variants;
  std::set<std::vector<std::uint32_t>> made;
  for (unsigned choice = 0; choice < 1U << optional_count; ++choice) {
    std::vector<bool> skipped;
    for (auto bit = optional_count; const Pattern::Step& step : steps) {
      skipped.push_back(step.optional && (choice >> --bit & 1U) != 0);
    }
    const auto kept = kept_steps(steps, skipped);
    if (!kept.empty() && made.insert(kept).second) {
      variants.push_back(link_steps(steps, skipped, kept));
    }
  }
  return variants;
}

}  // namespace dagcut::selectors
