#include "dagcut/job/job.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/formats/split.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/selectors/quantised.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

using Clock = std::chrono::steady_clock;

ReadOptions with_type_rules(const Choice& choice) {
  ReadOptions options = choice.read;
  for (const Backend& backend : choice.backends)
    options.type_rules.append_range(backend.type_rules);
  return options;
}

Preparation preparation_for(const Choice& choice) {
  Preparation preparation = choice.read.preparation;
  preparation.inline_functions = true;
  for (const Backend& backend : choice.backends) {
    preparation.kept_functions.append_range(backend.operators);
  }
  return preparation;
}

void warn_of_unknown_operators(const Graph& graph, const ReadOptions& options) {
  std::set<std::string> known;
  const auto add = [&](const std::string& domain, const std::string& name) {
    known.insert(name);
    if (!domain.empty()) known.insert(domain + '.' + name);
  };
  for (const Scope& scope : Scopes(graph)) {
    for (const Operator& op : scope.graph.tables().operators) add(op.domain, op.name);
  }
  for (const TypeRule& rule : options.type_rules) add(rule.domain, rule.op);

  const Format* unasked = find_format(graph.format());
  for (const std::string& name : std::set(std::from_range, options.preparation.kept_functions)) {
    if (!known.contains(name) && unasked != nullptr) {
      known.insert_range(std::exchange(unasked, nullptr)->standard_operators());
    }
    if (known.contains(name)) continue;
    const auto nearest = nearest_name(name, known);
    options.warn(fmt::format("no operator is named {}{}", in_quotes(name),
                             nearest ? "; the nearest name is " + in_quotes(*nearest) : ""));
  }
}

/// A backend's fault keeps its type, and names the backend instead.
Partition naming(const ModelSource& model, const std::function<Partition()>& run) {
  try {
    return run();
  } catch (const BackendError&) {
    throw;
  } catch (const Error& error) {
    throw error.at(model.name);
  }
}

}  // namespace

ModelSource model_file(const std::filesystem::path& path) {
  return {.name = printable(path.string()),
          .read = [path](const ReadOptions& options) { return read_graph(path, options); }};
}

Graph load_model(const ModelSource& model, const Choice& choice) {
  ReadOptions options = with_type_rules(choice);
  options.preparation = preparation_for(choice);
  Graph graph = model.read(options);
  if (!options.warn) return graph;
  warn_of_unknown_operators(graph, options);
  const auto has_costs = [](const Backend& backend) { return backend.costs != nullptr; };
  if (choice.pass.options.has(profile_option) && std::ranges::none_of(choice.backends, has_costs)) {
    options.warn("no backend has costs, so the profile is not used; add [costs] to a backend file");
  }
  return graph;
}

Outcome partition_model(const ModelSource& model, const Choice& choice) {
  const auto start = Clock::now();
  std::vector<std::string> functions;
  Choice noting = choice;
  noting.read.note_function = [&](std::string_view name) { functions.emplace_back(name); };
  const Graph graph = load_model(model, noting);
  const auto load_time = Clock::now() - start;
  Outcome outcome{
      .partition = naming(model, [&] { return partition(graph, choice.backends, choice.pass); }),
      .preparation = preparation_for(choice),
      .options = choice.pass.options,
      .functions = std::move(functions),
      .load_time = load_time};
  const std::vector<Stage>& stages = outcome.partition.stages;
  if (const auto* plan = stages.empty() ? nullptr : std::get_if<Plan>(&stages.front())) {
    outcome.split_quantised_units = count_split_quantised_units(graph, *plan);
  }
  return outcome;
}

Outcome replay_plan(const ModelSource& model, const PlanFile& plan, const Choice& choice) {
  const auto start = Clock::now();
  ReadOptions options = with_type_rules(choice);
  options.preparation = plan.preparation;
  const Graph graph = model.read(options);
  const auto load_time = Clock::now() - start;
  return {.partition = naming(
              model, [&] { return replay(graph, plan.stages, choice.backends, plan.options); }),
          .preparation = plan.preparation,
          .options = plan.options,
          .load_time = load_time};
}

void save(Outcome& outcome, const Destinations& destinations, Outputs& outputs) {
  const auto start = Clock::now();
  if (destinations.model) write_graph(outcome.partition.graph, *destinations.model, outputs);
  if (destinations.split) write_split(outcome.partition.graph, *destinations.split, outputs);
  if (destinations.plan) {
    write_plan_file({outcome.preparation, outcome.options, outcome.partition.stages},
                    *destinations.plan, outputs);
  }
  outputs.commit();
  outcome.save_time = Clock::now() - start;
}

}  // namespace dagcut
