#include "dagcut/support/text.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/analysis/report.hpp"

#include "analysis/wording.hpp"

namespace dagcut {
namespace {

/// Text shows this many lines of a list. JSON has them all.
constexpr std::size_t lines_shown = 12;

using Lines = std::vector<std::string>;

std::string indented(Lines lines, std::size_t depth) {
  if (const std::size_t all = lines.size(); all > lines_shown + 1) {
    lines.resize(lines_shown);
    lines.push_back(fmt::format("and {} more; --json has all", with_commas(all - lines_shown)));
  }
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{:{}}{}\n", "", 2 * depth, line);
  return text;
}

std::string describe(const Explanation& explanation, NodeIndex node) {
  const std::string body = explanation.body(node);
  return fmt::format("{} ({}){}", in_quotes(explanation.name(node)),
                     printable(explanation.op(node)), body.empty() ? "" : " in " + in_quotes(body));
}

std::string owner(const Explanation& explanation, PassIndex pass) {
  const Plan& plan = *explanation.passes[pass].plan;
  return fmt::format("backend {}{}", in_quotes(plan.backend),
                     plan.property == plan.backend ? "" : ", property " + in_quotes(plan.property));
}

std::string whereabouts(const Explanation& explanation, NodeIndex node) {
  const NodeAccount& account = explanation.nodes[node];
  if (account.place == Place::constant) return "a constant, which counts as a weight";
  if (account.place == Place::fused_before) return "offloaded already";
  if (account.place == Place::host) return "on the host";
  return "in subgraph " + in_quotes(explanation.subgraphs[account.subgraph].name);
}

/// One line for each stop; a long path keeps its two ends.
std::string path_text(const Explanation& explanation, const Path& path, std::size_t most) {
  std::string text;
  const auto add = [&](Stop stop) {
    if (const auto* subgraph = std::get_if<SubgraphIndex>(&stop)) {
      text += fmt::format("  {:<12} all of it\n", printable(explanation.subgraphs[*subgraph].name));
      return;
    }
    const NodeIndex node = std::get<NodeIndex>(stop);
    const NodeAccount& account = explanation.nodes[node];
    const bool on_host = account.place == Place::host;
    const std::string place = account.place == Place::subgraph
                                  ? printable(explanation.subgraphs[account.subgraph].name)
                              : on_host ? "host"
                                        : "offloaded";
    text += fmt::format("  {:<12} {}{}\n", place, describe(explanation, node),
                        on_host ? ": " + to_text(explanation.main_refusal(node).reason) : "");
  };
  const std::size_t hidden = path.size() > most + 1 ? path.size() - most : 0;
  const std::size_t head = hidden == 0 ? path.size() : most / 2;
  std::ranges::for_each(std::span(path).first(head), add);
  if (hidden > 0)
    text += fmt::format("  {:<12} {} more; --json has all\n", "...", with_commas(hidden));
  std::ranges::for_each(std::span(path).subspan(head + hidden), add);
  return text;
}

std::string headline(const Summary& summary) {
  std::string text =
      fmt::format("{} of {} are offloaded, in {} (lower bound {}).\n",
                  with_commas(summary.offloaded), counted(summary.nodes, "node"),
                  counted(summary.subgraphs, "subgraph"), with_commas(summary.lower_bound));
  if (!summary.estimate) return text;
  return text + fmt::format("A run takes an estimated {}, against {} on the host alone.\n",
                            readable_time(summary.estimate->after),
                            readable_time(summary.estimate->before));
}

std::string reasons_text(const Explanation& explanation) {
  const std::vector<HostGroup> groups = host_groups(explanation);
  std::string text = groups.empty() ? "" : "\nOn the host\n";
  const auto same_cause = [](const HostGroup& a, const HostGroup& b) {
    return a.kind == b.kind && a.constraint == b.constraint;
  };
  for (const auto same : std::views::chunk_by(groups, same_cause)) {
    std::size_t nodes = 0;
    Lines lines;
    for (const HostGroup& group : same) {
      nodes += group.nodes;
      const std::string& detail = explanation.main_refusal(group.example).reason.detail;
      lines.push_back(fmt::format("{:>6} {}, {}{}{}", with_commas(group.nodes), printable(group.op),
                                  group.nodes == 1 ? "" : "such as ",
                                  in_quotes(explanation.name(group.example)),
                                  detail.empty() ? "" : ": " + printable(detail)));
    }
    text += fmt::format("  {}: {}\n", heading_of(same.front().kind, same.front().constraint),
                        counted(nodes, "node"));
    text += indented(std::move(lines), 1);
  }
  return text;
}

std::string advice_text(const Explanation& explanation, const Advice& advice) {
  const std::size_t now = explanation.summary().subgraphs;
  const auto effect = [&](std::size_t then) {
    if (then == now) return "still " + counted(now, "subgraph");
    return fmt::format("{} become{} {}", counted(now, "subgraph"), now == 1 ? "s" : "",
                       with_commas(then));
  };
  const bool has_one_backend = std::ranges::all_of(explanation.passes.keys(), [&](PassIndex pass) {
    return explanation.backend(pass) == explanation.backend(PassIndex{});
  });
  std::multimap<std::size_t, std::string> ranked;
  for (const auto* pieces : {&advice.operators, &advice.combinations}) {
    for (const Advice::Acceptance& piece : *pieces) {
      ranked.emplace(piece.subgraphs,
                     fmt::format("accept {}{}{}: {}", listed_with_and(piece.operators),
                                 piece.operators.size() > 1 ? " together" : "",
                                 has_one_backend ? "" : " in " + in_quotes(piece.backend),
                                 effect(piece.subgraphs)));
    }
  }
  for (const Advice::Relaxation& piece : advice.relaxations) {
    ranked.emplace(piece.subgraphs, fmt::format("relax {}: {}", printable(piece.constraint),
                                                effect(piece.subgraphs)));
  }
  Lines lines(std::from_range, std::views::values(ranked));
  for (const std::string& failure : advice.failures) lines.push_back("cannot price " + failure);
  return lines.empty() ? "" : "\nAdvice\n" + indented(std::move(lines), 1);
}

/// Only the stops at which a path changes sides.
Path turning_points(const Explanation& explanation, const Path& path) {
  const auto side = [&](Stop stop) {
    const auto* node = std::get_if<NodeIndex>(&stop);
    return node != nullptr ? explanation.nodes[*node].subgraph : std::get<SubgraphIndex>(stop);
  };
  Path turns = path;
  turns.erase(std::ranges::unique(turns, {}, side).begin(), turns.end());
  return turns;
}

std::string proof_text(const Explanation& explanation) {
  if (explanation.proofs.empty()) return {};
  const Proof& longest = *std::ranges::max_element(explanation.proofs, {}, &Proof::bound);
  if (longest.bound < 2) return {};
  const std::size_t others = explanation.summary().lower_bound - longest.bound;
  return fmt::format("\nLower bound\n  One path enters {} {} times{}:\n{}",
                     owner(explanation, longest.pass), with_commas(longest.bound),
                     others == 0 ? ""
                                 : fmt::format(", and other bodies and properties need {} more",
                                               with_commas(others)),
                     path_text(explanation, turning_points(explanation, longest.path), 8));
}

std::string grouping_text(Grouping grouping) {
  if (grouping == Grouping::fewest)
    return "their subgraphs were formed apart, under a limit or after an eviction";
  return fmt::format("grouping '{}' {}; try --grouping fewest", name_of(grouping),
                     grouping == Grouping::each ? "gives each candidate its own subgraph"
                                                : "merges only what touches");
}

}  // namespace

std::string heading_of(ReasonKind kind, std::string_view constraint) {
  if (constraint.empty()) return std::string(name_of(kind));
  return fmt::format("{} ({})", name_of(kind), printable(constraint));
}

std::string to_text(const Reason& reason) {
  return heading_of(reason.kind, reason.constraint) +
         (reason.detail.empty() ? "" : ": " + printable(reason.detail));
}

std::string listed_with_and(std::span<const std::string> names) {
  if (names.size() < 2) return printable(fmt::to_string(fmt::join(names, "")));
  return printable(
      fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back()));
}

std::string to_text(const Explanation& explanation) {
  return headline(explanation.summary()) + reasons_text(explanation) +
         (explanation.advice ? advice_text(explanation, *explanation.advice) : "") +
         proof_text(explanation);
}

std::string to_text(const Explanation& explanation, std::span<const NodeIndex> nodes) {
  std::string text;
  for (const NodeIndex node : nodes) {
    const NodeAccount& account = explanation.nodes[node];
    text += fmt::format("{} is {}.\n", describe(explanation, node), whereabouts(explanation, node));
    for (const auto& [pass, reason] : account.refusals) {
      text += pass == none<PassIndex>
                  ? fmt::format("  {}\n", printable(reason.detail))
                  : fmt::format("  {}: {}\n", owner(explanation, pass), to_text(reason));
    }
    if (account.place != Place::subgraph) continue;
    const SubgraphAccount& subgraph = explanation.subgraphs[account.subgraph];
    text += fmt::format("  {}: accepted, in a subgraph of {}\n", owner(explanation, subgraph.pass),
                        counted(subgraph.layout->members[subgraph.id].size(), "node"));
  }
  return text;
}

std::string to_text(const Explanation& explanation, const Separation& separation) {
  using enum Separation::Cause;
  const std::array both{separation.first, separation.second};
  if (separation.cause == not_offloaded) return to_text(explanation, both);
  const std::string names =
      fmt::format("{} and {}", describe(explanation, both[0]), describe(explanation, both[1]));
  const auto pass_of = [&](NodeIndex node) {
    return explanation.subgraphs[explanation.nodes[node].subgraph].pass;
  };
  const auto apart = [&](std::string_view why) {
    return fmt::format("{} are apart: {}{}\n{}", names, why, separation.path.empty() ? "." : ":",
                       path_text(explanation, separation.path, 4 * lines_shown));
  };
  switch (separation.cause) {
    case properties:
      return apart(fmt::format("{} took one, and {} the other",
                               owner(explanation, pass_of(both[0])),
                               owner(explanation, pass_of(both[1]))));
    case bodies:
      return apart("they are in different bodies");
    case path:
      return apart("this path from one to the other leaves the backend");
    case limit:
      return apart(to_text(*separation.limit));
    case subgraph_path:
      return apart("merging their subgraphs would make a cycle through this path");
    case grouping:
      return apart(grouping_text(explanation.passes[pass_of(both[0])].trace->grouping));
    default:
      return fmt::format("{} are both {}.\n", names, whereabouts(explanation, both[0]));
  }
}

}  // namespace dagcut
