#include "commands.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "dagcut/formats/metadata.hpp"
#include "dagcut/job/job.hpp"
#include "dagcut/job/overview.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/partition/registry.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::tool {
namespace {

/// The model as it is, with its functions left whole.
Graph read_model(const Arguments& arguments) {
  return read_graph(arguments.model, choice_of(arguments).read);
}

std::string shown(const auto& result, const Arguments& arguments) {
  return arguments.json ? to_json(result) : to_text(result);
}

/// A model may replace the one it was made from, but no other kind of file may.
void keep_safe(const std::string& input, const Text& output, std::string_view flag) {
  std::error_code missing;
  if (output && std::filesystem::equivalent(input, *output, missing)) {
    throw UsageError(fmt::format("{} would overwrite {}", flag, in_quotes(input)),
                     "choose another name");
  }
}

}  // namespace

std::string run_partition(const Arguments& arguments) {
  keep_safe(arguments.model, arguments.plan, "--plan");
  Outcome outcome = partition_model(model_file(arguments.model), choice_of(arguments));
  Outputs outputs;
  save(outcome, {.model = arguments.output, .plan = arguments.plan, .split = arguments.split},
       outputs);
  return shown(outcome, arguments);
}

std::string run_apply(const Arguments& arguments) {
  keep_safe(*arguments.plan, arguments.output, "-o");
  ModelSource model = model_file(arguments.model);
  model.name = fmt::format("{} on {}", printable(*arguments.plan), model.name);
  Outcome outcome = replay_plan(model, read_plan_file(*arguments.plan), choice_of(arguments));
  Outputs outputs;
  save(outcome, {.model = arguments.output, .split = arguments.split}, outputs);
  return shown(outcome, arguments);
}

std::string run_inline(const Arguments& arguments) {
  write_graph(inline_fused(read_model(arguments)), *arguments.output);
  return {};
}

std::string run_convert(const Arguments& arguments) {
  Outputs outputs;
  if (is_metadata_file(arguments.model) && !arguments.format) {
    write_metadata(read_metadata(arguments.model), *arguments.output, outputs);
  } else {
    write_graph(read_model(arguments), *arguments.output, outputs,
                arguments.output_format.value_or(""));
  }
  outputs.commit();
  return {};
}

std::string run_info(const Arguments& arguments) {
  const Graph graph = read_model(arguments);
  if (!arguments.column) return shown(info_of(graph), arguments);
  try {
    return shown(Column{*arguments.column, column_steps(graph, *arguments.column)}, arguments);
  } catch (const Error& error) {
    throw error.at(printable(arguments.model));
  }
}

std::string run_backends(const Arguments& /*arguments*/) {
  std::string text;
  for (const std::string& name : backend_names()) {
    text += fmt::format("{:<12} {}\n", name, printable(make_backend(name).description));
  }
  return text;
}

}  // namespace dagcut::tool
