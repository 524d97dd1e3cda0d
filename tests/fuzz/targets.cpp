#include "targets.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

#include "dagcut/analysis/report.hpp"
#include "dagcut/archive/binary.hpp"
#include "dagcut/backends/built_in.hpp"
#include "dagcut/backends/file.hpp"
#include "dagcut/backends/op_set.hpp"
#include "dagcut/formats/metadata.hpp"
#include "dagcut/formats/onnx.hpp"
#include "dagcut/formats/split.hpp"
#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/job/overview.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/files.hpp"

namespace dagcut::fuzz {
namespace {

namespace fs = std::filesystem;

/// Runs a step that has no right to refuse: its Error becomes a finding.
auto must(const std::string& succeed, const auto& step) try {
  return step();
} catch (const Error& error) {
  throw std::logic_error(succeed + ": " + error.what());
}

/// Runs a step whose refusal should not keep the input from the later ones.
void may_refuse(const auto& step) try { step(); } catch (const Error&) {
  return;
}

fs::path saved(const fs::path& path, std::string_view contents) {
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

/// Adds the header and checksums, which no mutation would get right. An input that has a header
/// already tests their reader instead.
std::string sealed(std::string_view magic, std::string_view data) {
  if (data.starts_with(magic)) return std::string(data);
  std::string file;
  write_sealed(
      {.magic = magic}, [&](std::string_view block) { file += block; }, {},
      [&](BinaryWriter& writer) { writer.write_bytes(std::as_bytes(std::span(data))); });
  return file;
}

/// Unlike a mapped file, `contents` has ends that the sanitizer guards.
Graph read_as(std::string_view format, std::string_view contents, const ReadOptions& options = {}) {
  return find_format(format)->read("input", contents, options);
}

/// A writer may refuse a graph, but what it writes must read.
void write_and_read(const Graph& graph, const fs::path& path) {
  may_refuse([&] {
    write_graph(graph, path);
    must("what was written must read", [&] { return read_graph(path); });
  });
}

fs::path own_file(const Graph& graph) { return graph.format() == "onnx" ? "out.onnx" : "out.json"; }

void write_own_format(const Graph& graph) { write_and_read(graph, own_file(graph)); }

void check_plans(const Partition& result) {
  for (const Trace& trace : result.traces) {
    const auto faults = verify(trace.graph, std::get<Plan>(result.stages[trace.stage]));
    if (!faults.empty()) throw std::logic_error("a plan must be legal: " + faults.front());
  }
}

void report_on(const Partition& result) {
  const Explanation explanation = explain(result);
  std::ignore = to_text(explanation) + to_html(explanation, "") + to_dot(explanation, "");
}

void split(const Graph& graph) {
  Outputs never_committed;
  write_split(graph, "parts", never_committed);
}

/// An archive's payloads are opaque to it, so they may disagree with its graph in ways that only
/// their own format's reader notices.
void write_unchecked_payloads(const Graph& graph) {
  may_refuse([&] {
    write_graph(graph, own_file(graph));
    std::ignore = read_graph(own_file(graph));
  });
}

/// Takes a graph that was read through what a command might do with it. Each run does a share of
/// that, which `dice` picks.
void exercise(const Graph& graph, std::size_t dice,
              void (*write)(const Graph&) = write_own_format) {
  const auto roll = [&](std::size_t sides) { return std::exchange(dice, dice / sides) % sides; };
  const ModelInfo info = info_of(graph);
  std::ignore = to_text(info) + to_json(info);
  if (roll(2) == 0) write(graph);

  std::vector<std::string> accepted;
  for (const std::string& name : info.operators | std::views::keys) {
    if (roll(3) != 0) accepted.push_back(name);
  }
  std::vector backends{only_operators(accepted)};
  if (roll(4) == 0) backends.insert(backends.begin(), {fusion_backend(), in_place_backend()});
  PassOptions options{.explain = true};
  if (roll(2) == 0) options.grouping = Grouping::connected;
  if (roll(4) == 0) options.limits = {.max_nodes = 2, .max_weight_bytes = 16};
  const Partition result = partition(graph, backends, options);
  check_plans(result);

  switch (roll(8)) {
    case 0:
      return write_and_read(result.graph, "out.dagcut");
    case 1:
      return write_and_read(result.graph, "out.dagcut.json");
    case 2:
      return write(inline_fused(result.graph));
    case 3:
      return split(result.graph);
    case 4:
      return report_on(result);
    default:
      return write(result.graph);
  }
}

std::size_t dice_for(std::string_view input) { return std::hash<std::string_view>{}(input); }

void onnx_model(std::string_view input) {
  const Preparation preparation{.inline_functions = input.size() % 4 != 0,
                                .fold_shapes = input.size() % 3 == 0};
  exercise(read_onnx(input, {.preparation = preparation}), dice_for(input));
}

/// A form feed parts the symbol from its file of types.
void mxnet_symbol(std::string_view input) {
  const std::size_t end = input.find('\f');
  ReadOptions options;
  if (end != input.npos) options.types_file = saved("types.json", input.substr(end + 1));
  exercise(read_as("mxnet", input.substr(0, end), options), dice_for(input));
}

void tvm_graph(std::string_view input) { exercise(read_as("tvm", input), dice_for(input)); }

void tvm_objects(std::string_view input) {
  exercise(read_as("tvm-objects", input), dice_for(input));
}

void mindspore_pipeline(std::string_view input) {
  const Graph graph = read_as("mindspore", input);
  for (const char* column : {"image", "pixels", "ids"}) {
    may_refuse([&] { std::ignore = to_json(Column{column, column_steps(graph, column)}); });
  }
  exercise(graph, dice_for(input));
}

void own_graph(const fs::path& path, std::string_view file) {
  const ReadOptions options{.preparation = {.inline_functions = file.size() % 2 == 0}};
  exercise(read_graph(saved(path, file), options), dice_for(file), write_unchecked_payloads);
}

void own_binary(std::string_view input) {
  own_graph("in.dagcut", sealed("\211DAGCUT\r\n\x1a\n", input));
}

void own_text(std::string_view input) { own_graph("in.dagcut.json", input); }

/// The records of a split in their three forms, and its manifest.
void split_records(std::string_view input) {
  if (input.contains("\"parts\"")) {
    fs::create_directory("parts");
    saved("parts/manifest.json", input);
    return split(Graph());
  }
  const bool is_text = input.starts_with('{') || input.starts_with('[');
  const auto records = read_metadata(
      is_text ? saved(input.contains("func_info") ? "in.tvm_meta.json" : "in.meta.json", input)
              : saved("in.meta", sealed("\211DAGMETA\r\n\x1a\n", input)));
  for (const char* path : {"out.meta", "out.meta.json", "out.tvm_meta.json"}) {
    Outputs outputs;
    write_metadata(records, path, outputs);
    outputs.commit();
    must("what was written must read", [&] { return read_metadata(path); });
  }
}

const Graph& subject() {
  static const Graph graph = must("the subject must read", [] {
    return read_graph("subject.onnx", {.preparation = {.inline_functions = true}});
  });
  return graph;
}

/// Each stage is given the fingerprint that gets it past the first check.
void plan_file(std::string_view input) {
  PlanFile plan = read_plan_file(saved("plan.json", input));
  Graph graph = subject();
  for (Stage& stage : plan.stages) {
    std::visit([&](auto& step) { step.fingerprint = fingerprint(graph); }, stage);
    graph = replay(graph, std::span(&stage, 1), {}, plan.options).graph;
  }
  write_own_format(input.size() % 4 == 0 ? inline_fused(graph) : graph);
}

void try_backend(const Backend& backend, std::size_t dice) {
  const Graph graph = backend.type_rules.empty()
                          ? subject()
                          : onnx_format().prepare(subject(), {.type_rules = backend.type_rules});
  const Partition result = partition(graph, backend, {.explain = true});
  check_plans(result);
  if (dice % 8 == 0) report_on(result);
  if (dice % 8 == 1) write_own_format(result.graph);
}

void backend_file(std::string_view input) {
  try_backend(parse_backend_file(input, "input.toml"), dice_for(input));
}

/// One step a line, read both as a chain and as a branching pattern.
void pattern(std::string_view input) {
  const auto steps = input | std::views::split('\n') | std::ranges::to<std::vector<std::string>>();
  for (const auto parse : {Pattern::chain, Pattern::branching}) {
    may_refuse([&] {
      Backend backend{.name = "patterns"};
      backend.add<RepertoireProperty>("all", Repertoire{.patterns = {parse("pattern", steps)}});
      try_backend(backend, dice_for(input));
    });
  }
}

}  // namespace

std::span<const Target> targets() {
  static constexpr auto all = std::to_array<Target>({
      {"onnx", Syntax::onnx, onnx_model},
      {"mxnet", Syntax::text, mxnet_symbol},
      {"tvm", Syntax::text, tvm_graph},
      {"tvm-objects", Syntax::text, tvm_objects},
      {"mindspore", Syntax::text, mindspore_pipeline},
      {"dagcut", Syntax::bytes, own_binary},
      {"dagcut-json", Syntax::text, own_text},
      {"records", Syntax::text, split_records},
      {"plan", Syntax::text, plan_file},
      {"backend", Syntax::text, backend_file},
      {"pattern", Syntax::text, pattern},
  });
  return all;
}

}  // namespace dagcut::fuzz
