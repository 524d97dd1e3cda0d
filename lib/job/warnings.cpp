#include "job/warnings.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/text.hpp"

#include "partition/rehearsal.hpp"

namespace dagcut {
namespace {

using Names = std::set<std::string, std::less<>>;

void warn_of_unknown(std::string_view what, const Names& used, const Names& known,
                     const ReadOptions& options) {
  for (const std::string& name : used) {
    if (known.contains(name)) continue;
    const auto nearest = nearest_name(name, known);
    options.warn(fmt::format("no {} is named {}{}", what, in_quotes(name),
                             nearest ? "; the nearest name is " + in_quotes(*nearest) : ""));
  }
}

template <class Kind>
std::vector<const Kind*> properties_of(const Choice& choice) {
  std::vector<const Kind*> found;
  for (const Backend& backend : choice.backends) {
    for (const auto& property : backend.properties) {
      if (const auto* own = dynamic_cast<const Kind*>(property.get())) found.push_back(own);
    }
  }
  return found;
}

void warn_of_operators(const Graph& graph, const Choice& choice, const ReadOptions& options) {
  Names used(std::from_range, options.preparation.kept_functions);
  for (const auto* property : properties_of<RepertoireProperty>(choice)) {
    used.insert_range(std::views::keys(property->repertoire().operators.constraints));
  }
  Names known;
  const auto add = [&](const Operator& op) { known.insert({op.name, qualified_name(op)}); };
  for (const Scope& scope : Scopes(graph))
    std::ranges::for_each(scope.graph.tables().operators, add);
  for (const TypeRule& rule : options.type_rules) add({rule.op, rule.domain});

  const Format* format = find_format(graph.format());
  if (format != nullptr && !std::ranges::includes(known, used)) {
    for (std::string& name : format->standard_operators()) add({std::move(name)});
  }
  warn_of_unknown("operator", used, known, options);
}

/// The caller's own pins must all match, but a backend may serve other models too.
void warn_of_pins(const Graph& graph, const Choice& choice, const ReadOptions& options) {
  Names missing;
  for (const auto* property : properties_of<CreateProperty>(choice)) {
    missing.insert_range(property->limits.pinned);
  }
  if (missing.empty()) return;
  const auto found = [&](std::string_view name) {
    if (const auto pin = missing.find(name); pin != missing.end()) missing.erase(pin);
  };
  for (const Scope& scope : Scopes(graph)) {
    for (const NodeId node : scope.graph.nodes()) {
      found(scope.graph.name(node));
      for (const ValueId value : scope.graph.outputs(node)) found(scope.graph.name(value));
    }
  }
  warn_of_unknown("node to pin", missing, {}, options);
}

}  // namespace

void warn_of_slips(const Graph& graph, const Choice& choice, const ReadOptions& options) {
  warn_of_operators(graph, choice, options);
  warn_of_pins(graph, choice, options);
  for (const Backend& backend : choice.backends) {
    validate(backend);
    const auto is_run = [&](const auto& property) {
      return runs(backend, *property, choice.pass.options);
    };
    if (std::ranges::any_of(backend.properties, is_run)) continue;
    options.warn(fmt::format("backend {} is skipped, by its 'enable', 'device' or 'inference_only'",
                             in_quotes(backend.name)));
  }
  const auto has_costs = [](const Backend& backend) { return backend.costs != nullptr; };
  if (choice.pass.options.has(profile_option) && std::ranges::none_of(choice.backends, has_costs)) {
    options.warn("no backend has costs, so the profile is not used; add [costs] to a backend file");
  }
}

}  // namespace dagcut
