#include "commands.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "dagcut/analysis/check_backend.hpp"
#include "dagcut/analysis/report.hpp"
#include "dagcut/formats/metadata.hpp"
#include "dagcut/job/explain.hpp"
#include "dagcut/job/job.hpp"
#include "dagcut/job/load_backend.hpp"
#include "dagcut/job/overview.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "progress_line.hpp"

namespace dagcut::tool {
namespace {

ModelSource source_of(const Arguments& arguments) {
  ModelSource source = model_file(arguments.model);
  for (const std::string& name : arguments.backends) {
    if (names_a_file(name)) source.inputs.add(name);
  }
  return source;
}

/// With its functions left whole.
Model model_as_it_is(const Arguments& arguments) {
  return read_model(source_of(arguments), choice_of(arguments).read);
}

std::string shown(const auto& result, const Arguments& arguments) {
  return arguments.json ? to_json(result) : to_text(result);
}

/// What the report needs. Its name is checked before any work is done.
Detail detail_of_report(const Arguments& arguments) {
  try {
    return arguments.report.transform(detail_for_report).value_or(Detail::reasons);
  } catch (const Error& error) {
    throw UsageError(error.what(), std::string(error.help()));
  }
}

void add_report(const Explanation& explanation, const Arguments& arguments, Outputs& outputs) {
  const std::string title = std::filesystem::path(arguments.model).filename().string();
  write_report(explanation, title, *arguments.report, outputs);
}

std::string answer(const Explanation& explanation, const Arguments& arguments) {
  const auto show = [&](const auto&... subject) {
    return arguments.json ? to_json(explanation, subject...) : to_text(explanation, subject...);
  };
  if (arguments.node) return show(find_nodes(explanation, *arguments.node));
  if (arguments.apart.empty()) return show();
  const NodeIndex first = find_node(explanation, arguments.apart.at(0));
  return show(why_apart(explanation, first, find_node(explanation, arguments.apart.at(1))));
}

}  // namespace

std::string run_partition(const Arguments& arguments) {
  const Detail detail = detail_of_report(arguments);
  const ModelSource model = source_of(arguments);
  Choice choice = choice_of(arguments);
  choice.pass.explain = arguments.report.has_value();
  Outcome outcome = partition_model(model, choice);
  Outputs outputs;
  if (arguments.report) {
    add_report(explain_outcome(model, choice, outcome, detail), arguments, outputs);
  }
  save(outcome, {.model = arguments.output, .plan = arguments.plan, .split = arguments.split},
       outputs);
  return shown(outcome, arguments);
}

std::string run_explain(const Arguments& arguments) {
  const Detail for_report = detail_of_report(arguments);
  const bool has_question = arguments.node || !arguments.apart.empty();
  const ModelSource model = source_of(arguments);
  Choice choice = choice_of(arguments);
  prepare_to_explain(choice.backends, choice.pass);
  const Outcome outcome = partition_model(model, choice);
  const Explanation explanation =
      explain_outcome(model, choice, outcome, has_question ? for_report : Detail::advice);
  std::string text;
  try {
    text = answer(explanation, arguments);
  } catch (const Error& error) {
    throw error.at(model.name);
  }
  Outputs outputs;
  if (arguments.report) add_report(explanation, arguments, outputs);
  outcome.inputs.commit(outputs);
  return text;
}

std::string run_apply(const Arguments& arguments) {
  ModelSource model = source_of(arguments);
  model.name = fmt::format("{} on {}", printable(*arguments.plan), model.name);
  model.inputs.add(*arguments.plan);
  Outcome outcome = replay_plan(model, read_plan_file(*arguments.plan), choice_of(arguments));
  Outputs outputs;
  save(outcome, {.model = arguments.output, .split = arguments.split}, outputs);
  return shown(outcome, arguments);
}

std::string run_inline(const Arguments& arguments) {
  const auto [graph, inputs] = model_as_it_is(arguments);
  save_graph(inline_fused(graph), inputs, *arguments.output);
  return {};
}

std::string run_convert(const Arguments& arguments) {
  if (is_metadata_file(arguments.model) && !arguments.format) {
    Outputs outputs;
    write_metadata(read_metadata(arguments.model), *arguments.output, outputs);
    outputs.commit();
  } else {
    const auto [graph, inputs] = model_as_it_is(arguments);
    save_graph(graph, inputs, *arguments.output, arguments.output_format.value_or(""));
  }
  return {};
}

std::string run_info(const Arguments& arguments) {
  const Graph graph = model_as_it_is(arguments).graph;
  if (!arguments.column) return shown(info_of(graph), arguments);
  try {
    return shown(Column{*arguments.column, column_steps(graph, *arguments.column)}, arguments);
  } catch (const Error& error) {
    throw error.at(printable(arguments.model));
  }
}

std::string run_backends(const Arguments& /*arguments*/) {
  std::string text;
  for (const auto& [name, description, runs] : list_backends()) {
    text += fmt::format("{:<12} {:<5} {}\n", name, runs ? "runs" : "", printable(description));
  }
  return text;
}

std::string run_check_backend(const Arguments& arguments) {
  const BackendCheck check =
      check_backend([&] { return load_backend(arguments.backend); }, check_options_of(arguments));
  if (check.passed()) return to_text(check);
  print_clear_of_progress(stdout, to_text(check));
  if (!check.faults.empty()) {
    throw Error(fmt::format("backend {} has {}", in_quotes(check.backend),
                            counted(check.faults.size(), "fault")));
  }
  throw Error(
      fmt::format("backend {} took no node, so nothing was checked", in_quotes(check.backend)),
      "list its operators in the backend, and pass any --option that it needs");
}

}  // namespace dagcut::tool
