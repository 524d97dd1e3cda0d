#include "analysis/json.hpp"

#include <array>
#include <utility>

#include "dagcut/analysis/report.hpp"
#include "dagcut/archive/json_writer.hpp"

namespace dagcut {
namespace {

constexpr auto one_line = JsonWriter::Style::one_line;

void write_reason(JsonWriter& json, const Reason& reason) {
  json.member("reason", name_of(reason.kind));
  if (!reason.constraint.empty()) json.member("constraint", reason.constraint);
  if (!reason.detail.empty()) json.member("detail", reason.detail);
}

void write_pass(JsonWriter& json, const Explanation& explanation, PassIndex pass) {
  if (pass == none<PassIndex>) return;
  const Plan& plan = *explanation.passes[pass].plan;
  json.member("backend", plan.backend).member("property", plan.property);
}

void write_whereabouts(JsonWriter& json, const Explanation& explanation, NodeIndex node) {
  constexpr std::array places{"host", "subgraph", "constant", "fused_before"};
  const NodeAccount& account = explanation.nodes[node];
  json.member("node", explanation.name(node)).member("op", explanation.op(node));
  if (account.scope != ScopeId::top) json.member("body", explanation.body(node));
  json.member("place", places.at(std::to_underlying(account.place)));
  if (account.place == Place::subgraph) {
    json.member("subgraph", explanation.subgraphs[account.subgraph].name);
  }
}

void write_path(JsonWriter& json, const Explanation& explanation, const Path& path) {
  json.key("path").begin_array();
  for (const Stop stop : path) {
    json.begin_object(one_line);
    if (const auto* node = std::get_if<NodeIndex>(&stop)) {
      write_whereabouts(json, explanation, *node);
    } else {
      json.member("place", "subgraph");
      json.member("subgraph", explanation.subgraphs[std::get<SubgraphIndex>(stop)].name);
    }
    json.end_object();
  }
  json.end_array();
}

void write_nodes(JsonWriter& json, const Explanation& explanation,
                 std::span<const NodeIndex> nodes) {
  json.key("nodes").begin_array();
  for (const NodeIndex node : nodes) {
    const NodeAccount& account = explanation.nodes[node];
    write_whereabouts(json.begin_object(), explanation, node);
    if (account.place == Place::host) write_reason(json, explanation.main_refusal(node).reason);
    if (account.place == Place::subgraph) {
      write_pass(json, explanation, explanation.subgraphs[account.subgraph].pass);
    }
    json.key("refusals").begin_array();
    for (const auto& [pass, reason] : account.refusals) {
      write_pass(json.begin_object(one_line), explanation, pass);
      write_reason(json, reason);
      json.end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

void write_reasons(JsonWriter& json, const Explanation& explanation) {
  json.key("reasons").begin_array();
  for (const HostGroup& group : host_groups(explanation)) {
    json.begin_object(one_line).member("op", group.op).member("nodes", group.nodes);
    write_reason(json, explanation.main_refusal(group.example).reason);
    json.member("example", explanation.name(group.example)).end_object();
  }
  json.end_array();
}

}  // namespace

void write_figures(JsonWriter& json, const Summary& summary) {
  json.member("nodes", summary.nodes).member("offloaded", summary.offloaded);
  json.member("subgraphs", summary.subgraphs).member("lower_bound", summary.lower_bound);
  json.member("boundary_bytes", summary.boundary_bytes);
  json.member("unknown_sizes", summary.unknown_sizes);
  if (!summary.estimate) return;
  json.key("estimated_seconds").begin_object(one_line).member("before", summary.estimate->before);
  json.member("after", summary.estimate->after).end_object();
}

void write_advice(JsonWriter& json, const Advice& advice) {
  const auto close = [&](const auto& piece) {
    json.member("subgraphs", piece.subgraphs).member("nodes", piece.nodes).end_object();
  };
  json.key("advice").begin_array();
  for (const Advice::Acceptance& piece : advice.operators) {
    json.begin_object(one_line)
        .member("op", piece.operators.front())
        .member("backend", piece.backend);
    close(piece);
  }
  json.end_array().key("combinations").begin_array();
  for (const Advice::Acceptance& piece : advice.combinations) {
    json.begin_object(one_line).member("ops", piece.operators).member("backend", piece.backend);
    close(piece);
  }
  json.end_array().key("relaxations").begin_array();
  for (const Advice::Relaxation& piece : advice.relaxations) {
    json.begin_object(one_line).member("constraint", piece.constraint);
    close(piece);
  }
  json.end_array();
  if (!advice.failures.empty()) json.member("failures", advice.failures);
}

std::string to_json(const Explanation& explanation) {
  JsonWriter json;
  write_figures(json.begin_object(), explanation.summary());
  write_reasons(json, explanation);
  if (explanation.advice) write_advice(json, *explanation.advice);
  json.key("proofs").begin_array();
  for (const Proof& proof : explanation.proofs) {
    write_pass(json.begin_object(), explanation, proof.pass);
    write_path(json.member("bound", proof.bound), explanation, proof.path);
    json.end_object();
  }
  return std::move(json.end_array().end_object()).finish();
}

std::string to_json(const Explanation& explanation, std::span<const NodeIndex> nodes) {
  JsonWriter json;
  write_nodes(json.begin_object(), explanation, nodes);
  return std::move(json.end_object()).finish();
}

std::string to_json(const Explanation& explanation, const Separation& separation) {
  constexpr std::array causes{"together", "not_offloaded", "properties",    "bodies",
                              "path",     "limit",         "subgraph_path", "grouping"};
  JsonWriter json;
  json.begin_object().member("cause", causes.at(std::to_underlying(separation.cause)));
  write_nodes(json, explanation, std::array{separation.first, separation.second});
  write_path(json, explanation, separation.path);
  if (separation.limit) {
    write_reason(json.key("limit").begin_object(one_line), *separation.limit);
    json.end_object();
  }
  return std::move(json.end_object()).finish();
}

}  // namespace dagcut
