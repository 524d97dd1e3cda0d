#include "dagcut/job/overview.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/archive/json_writer.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/json.hpp"

namespace dagcut {
namespace {

using Counts = std::map<std::string, std::size_t>;

/// Text shows this many entries of a list. JSON has them all.
constexpr std::size_t entries_shown = 12;

std::string row(std::string_view heading, std::string_view text) {
  return fmt::format("{:<13}{}\n", heading, text);
}

std::string abridged(std::vector<std::string> entries, std::string_view separator) {
  if (const std::size_t all = entries.size(); all > entries_shown + 1) {
    entries.resize(entries_shown);
    entries.push_back(fmt::format("and {} more", with_commas(all - entries_shown)));
  }
  return entries.empty() ? "none" : fmt::to_string(fmt::join(entries, separator));
}

std::vector<std::pair<std::string, std::size_t>> commonest_first(const Counts& counts) {
  std::vector<std::pair<std::string, std::size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second; });
  return sorted;
}

std::string listed(const std::vector<ModelInfo::Port>& ports) {
  std::vector<std::string> entries;
  entries.reserve(ports.size());
  for (const auto& port : ports)
    entries.push_back(printable(port.name + ": " + to_string(port.type)));
  return abridged(std::move(entries), fmt::format("\n{:13}", ""));
}

std::string way_to_fix_sizes(const Graph& graph) {
  std::vector<std::string> flags = flags_to_fix_sizes(graph);
  return flags.empty() ? "" : "; give " + abridged(std::move(flags), " ");
}

void write_counts(JsonWriter& json, std::string_view key, const Counts& counts) {
  json.key(key).begin_object();
  for (const auto& [name, count] : counts) json.member(name, count);
  json.end_object();
}

void write_ports(JsonWriter& json, std::string_view key,
                 const std::vector<ModelInfo::Port>& ports) {
  json.key(key).begin_array();
  for (const auto& port : ports) {
    json.begin_object(JsonWriter::Style::one_line).member("name", port.name);
    json.member("type", to_string(port.type)).end_object();
  }
  json.end_array();
}

std::string rows_of(const Compilation& compilation, const Graph& graph) {
  std::string text = row("Kernels", fmt::format("{} compiled, {} from the cache",
                                                with_commas(compilation.kernels.compiled),
                                                with_commas(compilation.kernels.loaded)));
  if (compilation.open > 0) {
    text += row("", fmt::format("{} will compile on first use{}",
                                counted(compilation.open, "subgraph"), way_to_fix_sizes(graph)));
  }
  std::vector<std::string> failures;
  for (const CompileFailure& failure : compilation.failures) {
    std::vector<std::string> nodes;
    for (const auto& [node, op] : std::views::zip(failure.nodes, failure.operators)) {
      nodes.push_back(fmt::format("{} ({})", in_quotes(node), printable(op)));
    }
    failures.push_back(fmt::format("{}: {}", fmt::join(nodes, " with "), failure.cause));
  }
  if (failures.empty()) return text;
  return text + row("Failed", abridged(std::move(failures), fmt::format("\n{:13}", "")));
}

void write_compilation(JsonWriter& json, const Compilation& compilation) {
  json.key("compilation").begin_object().member("compiled", compilation.kernels.compiled);
  json.member("loaded", compilation.kernels.loaded).member("open", compilation.open);
  json.key("failures").begin_array();
  for (const CompileFailure& failure : compilation.failures) {
    json.begin_object(JsonWriter::Style::one_line).member("nodes", failure.nodes);
    json.member("operators", failure.operators).member("cause", failure.cause).end_object();
  }
  json.end_array().end_object();
}

}  // namespace

ModelInfo info_of(const Graph& graph) {
  ModelInfo info{.format = std::string(graph.format())};
  for (const Scope& scope : Scopes(graph)) {
    const Graph& own = scope.graph;
    IdMap<OpId, std::size_t> counts(own.tables().operators.size());
    for (const NodeId node : own.nodes()) ++counts[own.op_id(node)];
    for (const OpId op : counts.keys()) {
      if (counts[op] > 0) info.operators[own.tables().operators[op].name] += counts[op];
    }
    info.nodes += own.node_count();
    info.fused += own.data().fused.size();
    for (const ValueId value : own.values()) {
      if (own.origin(value) != Origin::weight) continue;
      ++info.weights;
      info.weight_bytes += size_of(own.type(value)).bytes;
    }
  }
  const auto port = [&](ValueId value) {
    return ModelInfo::Port{std::string(graph.name(value)), graph.type(value)};
  };
  for (const ValueId value : graph.inputs()) {
    if (!graph.is_weight(value)) info.inputs.push_back(port(value));
  }
  for (const ValueId value : graph.outputs()) info.outputs.push_back(port(value));
  return info;
}

std::string to_text(const ModelInfo& info) {
  std::string text = row("Format", printable(info.format));
  text += row("Inputs", listed(info.inputs));
  text += row("Outputs", listed(info.outputs));
  text += row("Weights", with_commas(info.weights) + ", " + readable_bytes(info.weight_bytes));
  text += row("Nodes", with_commas(info.nodes) +
                           (info.fused > 0 ? ", " + with_commas(info.fused) + " fused" : ""));
  for (const auto& [name, count] : commonest_first(info.operators)) {
    text += fmt::format("{:>11}  {}\n", with_commas(count), printable(name));
  }
  return text;
}

std::string to_json(const ModelInfo& info) {
  JsonWriter json;
  json.begin_object().member("format", info.format).member("nodes", info.nodes);
  json.member("fused", info.fused).member("weights", info.weights);
  json.member("weight_bytes", info.weight_bytes);
  write_ports(json, "inputs", info.inputs);
  write_ports(json, "outputs", info.outputs);
  write_counts(json, "operators", info.operators);
  return std::move(json.end_object()).finish();
}

std::string to_text(const Column& column) {
  std::string text = row("Column", printable(column.name));
  text += row("Operations", with_commas(column.steps.size()));
  for (const auto& [i, step] : std::views::enumerate(column.steps)) {
    text += fmt::format("{:>11}  {} {}{}\n", i + 1, printable(step.op), step.parameters,
                        step.backend.empty() ? "" : " on " + printable(step.backend));
  }
  return text;
}

std::string to_json(const Column& column) {
  JsonWriter json;
  json.begin_object().member("column", column.name).key("operations").begin_array();
  for (const ColumnStep& step : column.steps) {
    json.begin_object(JsonWriter::Style::one_line).member("op", step.op).member("node", step.node);
    json.member("backend", step.backend.empty() ? std::nullopt : std::optional(step.backend));
    json.key("parameters").raw(step.parameters).end_object();
  }
  return std::move(json.end_array().end_object()).finish();
}

std::string to_text(const Outcome& outcome) {
  const Summary& summary = outcome.partition.summary;
  // Rounded down, so that 100% means all.
  const std::size_t percent = 100 * summary.offloaded / std::max<std::size_t>(summary.nodes, 1);
  std::string text = row("Offloaded", fmt::format("{} of {} ({}%)", with_commas(summary.offloaded),
                                                  counted(summary.nodes, "node"), percent));
  if (summary.adjusted > 0) text += row("Adjusted", counted(summary.adjusted, "node"));
  text += row("Subgraphs", fmt::format("{} (lower bound {})", with_commas(summary.subgraphs),
                                       with_commas(summary.lower_bound)));
  text += row("Boundaries", readable_bytes(summary.boundary_bytes));
  if (summary.unknown_sizes > 0) {
    text += row("", fmt::format("or more, with {} of unknown size{}",
                                counted(summary.unknown_sizes, "value"),
                                way_to_fix_sizes(outcome.partition.graph)));
  }
  if (summary.estimate) {
    text += row("Estimate", fmt::format("{} a run, against {} on the host alone",
                                        readable_time(summary.estimate->after),
                                        readable_time(summary.estimate->before)));
  }
  if (outcome.split_quantised_units > 0) {
    text += row("Quantised", counted(outcome.split_quantised_units, "operator") +
                                 " split from QuantizeLinear or DequantizeLinear nodes");
    text += row("", "to keep them together, use a backend file with a [[quantised]] table");
  }
  if (outcome.compilation) text += rows_of(*outcome.compilation, outcome.partition.graph);
  std::vector<std::string> left;
  for (const auto& [name, count] : commonest_first(summary.host_operators)) {
    left.push_back(fmt::format("{} {}", with_commas(count), printable(name)));
  }
  return text + row("On the host", abridged(std::move(left), ", "));
}

std::string to_json(const Outcome& outcome) {
  const Summary& summary = outcome.partition.summary;
  JsonWriter json;
  write_figures(json.begin_object(), summary);
  json.member("adjusted", summary.adjusted);
  json.member("split_quantised_units", outcome.split_quantised_units);
  write_counts(json, "host_operators", summary.host_operators);
  if (outcome.compilation) write_compilation(json, *outcome.compilation);
  json.key("seconds").begin_object().member("load", outcome.load_time.count());
  json.member("plan", summary.plan_time.count()).member("rewrite", summary.rewrite_time.count());
  json.member("save", outcome.save_time.count()).end_object();
  return std::move(json.end_object()).finish();
}

}  // namespace dagcut
