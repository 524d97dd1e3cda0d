#include "dagcut/job/job.hpp"

#include <utility>

#include "dagcut/formats/split.hpp"
#include "dagcut/selectors/quantised.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "job/warnings.hpp"
#include "partition/pins.hpp"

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
  preparation.kept_calls.append_range(choice.pass.limits.pinned);
  preparation.kept_calls.append_range(pins_of(choice.backends));
  return preparation;
}

Model read_for_backends(const ModelSource& model, const Choice& choice) {
  ReadOptions options = with_type_rules(choice);
  options.preparation = preparation_for(choice);
  Model loaded = read_model(model, options);
  if (options.warn) warn_of_unknown_names(loaded.graph, choice, options);
  return loaded;
}

/// A backend's fault keeps its type, and names the backend instead.
Partition naming(const ModelSource& model, const std::function<Partition()>& run) {
  const Activity activity("Partitioning");
  try {
    return run();
  } catch (const BackendError&) {
    throw;
  } catch (const Error& error) {
    throw error.at(model.name);
  }
}

Partition partition_as_chosen(const Graph& graph, const Choice& choice,
                              std::optional<Compilation>& compilation) {
  if (!choice.compile) return partition(graph, choice.backends, choice.pass);
  const auto cache = std::make_shared<CompileCache>();
  CompiledPartition result = partition_and_compile(graph, choice.backends, cache, choice.pass);
  compilation = {cache->counts(), result.open, std::move(result.failures)};
  return std::move(result.partition);
}

}  // namespace

ModelSource model_file(const std::filesystem::path& path) {
  ModelSource source{.name = printable(path.string()), .read = [path](const ReadOptions& options) {
                       return read_graph(path, options);
                     }};
  source.inputs.set_model(path);
  return source;
}

Model read_model(const ModelSource& source, ReadOptions options) {
  Inputs inputs = source.inputs;
  if (options.types_file) inputs.add(*options.types_file);
  options.note_weights_file = [&](const std::filesystem::path& path) { inputs.add(path); };
  Graph graph = source.read(options);
  return {.graph = std::move(graph), .inputs = std::move(inputs)};
}

Graph load_model(const ModelSource& model, const Choice& choice) {
  return read_for_backends(model, choice).graph;
}

Outcome partition_model(const ModelSource& model, const Choice& choice) {
  const auto start = Clock::now();
  std::vector<std::string> functions;
  Choice noting = choice;
  noting.read.note_function = [&](std::string_view name) { functions.emplace_back(name); };
  const Model loaded = read_for_backends(model, noting);
  const Graph& graph = loaded.graph;
  const auto load_time = Clock::now() - start;
  std::optional<Compilation> compilation;
  Outcome outcome{
      .partition = naming(model, [&] { return partition_as_chosen(graph, choice, compilation); }),
      .preparation = preparation_for(choice),
      .options = choice.pass.options,
      .types = choice.read.types_file ? ValueTypes::of(graph) : ValueTypes{},
      .functions = std::move(functions),
      .inputs = loaded.inputs,
      .load_time = load_time,
      .compilation = std::move(compilation)};
  if (choice.read.warn) warn_of_unused(choice);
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
  const Model loaded = read_model(model, options);
  const Graph graph = options.types_file ? loaded.graph : plan.types.laid_over(loaded.graph);
  const auto load_time = Clock::now() - start;
  return {.partition = naming(
              model, [&] { return replay(graph, plan.stages, choice.backends, plan.options); }),
          .preparation = plan.preparation,
          .options = plan.options,
          .types = plan.types,
          .inputs = loaded.inputs,
          .load_time = load_time};
}

void save(Outcome& outcome, const Destinations& destinations, Outputs& outputs) {
  const auto start = Clock::now();
  if (destinations.model) write_graph(outcome.partition.graph, *destinations.model, outputs);
  if (destinations.split) write_split(outcome.partition.graph, *destinations.split, outputs);
  if (destinations.plan) {
    write_plan_file({outcome.preparation, outcome.options, outcome.partition.stages, outcome.types},
                    *destinations.plan, outputs);
  }
  outcome.inputs.commit(outputs, destinations.model);
  outcome.save_time = Clock::now() - start;
}

}  // namespace dagcut
