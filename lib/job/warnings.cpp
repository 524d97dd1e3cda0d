#include "job/warnings.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/text.hpp"

#include "partition/pins.hpp"
#include "partition/skipping.hpp"

namespace dagcut {
namespace {

using Names = std::set<std::string, std::less<>>;

std::string suggesting(const std::optional<std::string>& nearest) {
  return nearest ? "; the nearest name is " + in_quotes(*nearest) : "";
}

/// Constraints read `attribute` of these operators; of any, if there are none.
struct Reading {
  std::string attribute;
  std::vector<std::string> operators;

  friend auto operator<=>(const Reading&, const Reading&) = default;
};

/// The names that the backends use, as far as they show them.
struct Mentions {
  explicit Mentions(std::span<const Backend> backends) {
    for (const Backend& backend : backends) {
      operators.insert_range(backend.operators);
      if (const Costs* costs = costs_of(backend.costs.get())) add(*costs);
      for (const auto& property : backend.properties) {
        if (const auto* own = dynamic_cast<const RepertoireProperty*>(property.get()))
          add(own->repertoire());
      }
    }
  }

  void add(const Costs& costs) {
    for (const Processor* side : {&costs.host, &costs.device}) {
      operators.insert_range(std::views::keys(side->operators));
      timed_nodes.append_range(std::views::keys(side->nodes));
    }
  }

  void add(const Repertoire& repertoire) {
    add(repertoire.operators.defaults, {});
    for (const auto& [op, constraints] : repertoire.operators.constraints) {
      operators.insert(op);
      add(constraints, {op});
    }
    for (const Pattern& pattern : repertoire.patterns) {
      for (const Pattern::Step& step : pattern.steps()) add(step.constraints, step.operators);
    }
  }

  void add(const Constraints& constraints, const std::vector<std::string>& about) {
    for (const Constraint& constraint : constraints) {
      for (const std::string& attribute : constraint.attributes) readings.emplace(attribute, about);
    }
  }

  Names operators;
  std::set<Reading> readings;
  std::vector<std::string> timed_nodes;
};

void warn_of_operators(const Graph& graph, Names used, const ReadOptions& options) {
  used.insert_range(options.preparation.kept_functions);
  Names known;
  const auto add = [&](const Operator& op) { known.insert({op.name, qualified_name(op)}); };
  for (const Scope& scope : Scopes(graph))
    std::ranges::for_each(scope.graph.tables().operators, add);
  for (const TypeRule& rule : options.type_rules) add({rule.op, rule.domain});

  const Format* format = find_format(graph.format());
  if (format != nullptr && !std::ranges::includes(known, used)) {
    for (std::string& name : format->standard_operators()) add({std::move(name)});
  }
  for (const std::string& name : used) {
    if (known.contains(name)) continue;
    options.warn("no operator is named " + in_quotes(name) + suggesting(nearest_name(name, known)));
  }
}

/// The attributes that one of the model's operators is known to have.
struct Vocabulary {
  Names attributes{};
  /// The format defines the operator, so it has no others.
  bool is_complete = false;
};

/// Under each operator's name, with its domain and without. Those of all are under "".
std::map<std::string, Vocabulary> vocabularies_of(const Graph& graph) {
  const Format* format = find_format(graph.format());
  std::map<std::string, Vocabulary> vocabularies;
  for (const Scope& scope : Scopes(graph)) {
    const Graph& own = scope.graph;
    std::map<OpId, std::set<AttributesId>> stated;
    for (const NodeId node : own.nodes())
      stated[own.op_id(node)].insert(own.data().attributes[node]);
    for (const auto& [id, sets] : stated) {
      const Operator& op = own.tables().operators[id];
      const auto standard = format != nullptr ? format->standard_attributes(op) : std::nullopt;
      Names names;
      if (standard) names.insert_range(*standard);
      for (const Attribute& each : op.defaults) names.insert(each.name);
      for (const AttributesId set : sets) {
        for (const Attribute& each : own.tables().attributes[set]) names.insert(each.name);
      }
      for (const std::string& key : {op.name, qualified_name(op), std::string()}) {
        Vocabulary& vocabulary = vocabularies[key];
        vocabulary.attributes.insert_range(names);
        vocabulary.is_complete |= standard && !key.empty();
      }
    }
  }
  return vocabularies;
}

/// Where the format cannot tell, a name that no node has may still be right. It then counts as a
/// slip only if it is almost one that they do have.
void warn_of_attributes(const Graph& graph, const std::set<Reading>& readings,
                        const ReadOptions& options) {
  constexpr std::size_t most_edits = 2;
  if (readings.empty()) return;
  const auto vocabularies = vocabularies_of(graph);
  for (const auto& [attribute, operators] : readings) {
    Vocabulary all{.is_complete = true};
    for (const std::string& op : operators.empty() ? std::vector<std::string>(1) : operators) {
      const auto found = vocabularies.find(op);
      all.is_complete &= found != vocabularies.end() && found->second.is_complete;
      if (found != vocabularies.end()) all.attributes.insert_range(found->second.attributes);
    }
    if (all.attributes.contains(attribute)) continue;
    const auto nearest = nearest_name(attribute, all.attributes);
    const bool is_near =
        nearest && edit_distance(attribute, *nearest) <= std::min(most_edits, attribute.size() / 4);
    if (!all.is_complete && !is_near) continue;
    options.warn(fmt::format("no attribute {}is named {}{}",
                             operators.empty() ? "" : "of " + printable(operators.front()) + ' ',
                             in_quotes(attribute), suggesting(nearest)));
  }
}

void warn_of_nodes(std::string_view purpose, const Graph& graph, std::span<const std::string> names,
                   const ReadOptions& options) {
  const auto unknown = unknown_nodes(graph, names);
  if (!unknown) return;
  options.warn(fmt::format(
      "no node to {} is named {}{}{}", purpose, in_quotes(unknown->first),
      unknown->count > 1 ? fmt::format(" (the first of {} such names)", with_commas(unknown->count))
                         : "",
      suggesting(unknown->nearest)));
}

}  // namespace

void warn_of_unknown_names(const Graph& graph, const Choice& choice, const ReadOptions& options) {
  const Mentions mentions(choice.backends);
  warn_of_operators(graph, mentions.operators, options);
  warn_of_attributes(graph, mentions.readings, options);
  warn_of_nodes("pin", graph, pins_of(choice.backends), options);
  warn_of_nodes("time", graph, mentions.timed_nodes, options);
}

void warn_of_unused(const Choice& choice) {
  const Attributes& options = choice.pass.options;
  for (const Backend& backend : choice.backends) {
    const auto is_run = [&](const auto& property) { return runs(backend, *property, options); };
    if (backend.properties.empty() || std::ranges::any_of(backend.properties, is_run)) continue;
    choice.read.warn(printable(why_skipped(backend, *backend.properties.front(), options)->detail));
  }
  const auto has_costs = [](const Backend& backend) { return backend.costs != nullptr; };
  if (options.has(profile_option) && std::ranges::none_of(choice.backends, has_costs)) {
    choice.read.warn(
        "no backend has costs, so the profile is not used; add [costs] to a backend file");
  }
}

}  // namespace dagcut
