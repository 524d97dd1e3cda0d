#include "dagcut/analysis/explanation.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

#include "analysis/skipped.hpp"

namespace dagcut {
namespace {

constexpr std::size_t names_suggested = 3;

const Graph& graph_of(const Explanation& explanation, NodeIndex node) {
  return explanation.scopes[explanation.nodes[node].scope].graph;
}

std::string full_name(const Explanation& explanation, NodeIndex node) {
  const std::string body = explanation.body(node);
  return body.empty() ? explanation.name(node) : body + '/' + explanation.name(node);
}

bool has_output(const Explanation& explanation, NodeIndex node, std::string_view name) {
  const Graph& graph = graph_of(explanation, node);
  return explanation.nodes[node].copy == 0 && !name.empty() &&
         std::ranges::any_of(graph.outputs(explanation.nodes[node].id),
                             [&](ValueId value) { return graph.name(value) == name; });
}

std::string nearest_names(const Explanation& explanation, std::string_view name) {
  // A name that holds what was typed is nearer than any misspelling.
  std::set<std::tuple<bool, std::size_t, std::string>> nearest;
  for (const NodeIndex node : explanation.running_order) {
    const std::string known = explanation.name(node);
    nearest.emplace(!known.contains(name), edit_distance(name, known), known);
    if (nearest.size() > names_suggested) nearest.erase(std::prev(nearest.end()));
  }
  if (nearest.empty()) return {};
  return fmt::format(
      "the nearest {} {}", nearest.size() == 1 ? "name is" : "names are",
      fmt::join(std::views::elements<2>(nearest) | std::views::transform(in_quotes), ", "));
}

/// A name that only this node is likely to answer to, given that others share `ambiguous`.
std::string own_name(const Explanation& explanation, NodeIndex node, std::string_view ambiguous) {
  const Graph& graph = graph_of(explanation, node);
  const auto outputs = graph.outputs(explanation.nodes[node].id);
  const std::string full = full_name(explanation, node);
  return full != ambiguous || outputs.empty() ? full : std::string(graph.name(outputs.front()));
}

}  // namespace

std::string Explanation::name(NodeIndex node) const {
  const NodeAccount& account = nodes[node];
  const std::string original = label(graph_of(*this, node), account.id);
  return account.copy == 0 ? original : fmt::format("{}_copy{}", original, account.copy);
}

const std::string& Explanation::op(NodeIndex node) const noexcept {
  return graph_of(*this, node).op(nodes[node].id).name;
}

std::string Explanation::body(NodeIndex node) const {
  std::string path;
  for (ScopeId id = nodes[node].scope; id != ScopeId::top; id = scopes[id].parent) {
    const Scope& scope = scopes[id];
    const Scope& outer = scopes[scope.parent];
    const Body& own = outer.graph.data().bodies[index_of(id) - index_of(outer.first_body)];
    path = fmt::format("{}/{}{}{}", label(outer.graph, scope.owner), own.label,
                       path.empty() ? "" : "/", path);
  }
  return path;
}

const Refusal& Explanation::main_refusal(NodeIndex node) const noexcept {
  static const Refusal unasked{.pass = none<PassIndex>};
  const auto& refusals = nodes[node].refusals;
  const auto telling = std::ranges::find_last_if(refusals, [](const Refusal& refusal) {
    return refusal.reason.kind != ReasonKind::not_listed;
  });
  if (!telling.empty()) return telling.front();
  return refusals.empty() ? unasked : refusals.front();
}

std::string_view Explanation::backend(PassIndex pass) const noexcept {
  return passes.has(pass) ? std::string_view(passes[pass].plan->backend) : std::string_view{};
}

void prepare_to_explain(std::span<Backend> backends, PassOptions& options) {
  options.explain = true;
  options.require_all = false;
  for (Backend& backend : backends) backend.attributes.remove("require_all");
}

Explanation explain(const Graph& graph, std::span<const Backend> backends,
                    const PassOptions& options) {
  std::vector<Backend> own_backends(std::from_range, backends);
  PassOptions own_options = options;
  prepare_to_explain(own_backends, own_options);
  Explanation explanation = explain(partition(graph, own_backends, own_options));
  note_skipped(explanation, backends, options.options);
  explanation.advice = advise(explanation, backends, options);
  return explanation;
}

std::vector<HostGroup> host_groups(const Explanation& explanation) {
  using Cause = std::pair<ReasonKind, std::string_view>;
  std::map<std::pair<Cause, std::string_view>, HostGroup> by_key;
  std::map<Cause, std::size_t> totals;
  for (const NodeIndex node : explanation.running_order) {
    if (explanation.nodes[node].place != Place::host) continue;
    const Reason& reason = explanation.main_refusal(node).reason;
    const Cause cause(reason.kind, reason.constraint);
    HostGroup& group = by_key[{cause, explanation.op(node)}];
    if (group.nodes++ == 0) group = {reason.kind, reason.constraint, explanation.op(node), 1, node};
    ++totals[cause];
  }
  std::vector<HostGroup> groups(std::from_range, std::views::values(by_key));
  std::ranges::stable_sort(groups, std::greater{}, [&](const HostGroup& group) {
    const Cause cause(group.kind, group.constraint);
    return std::tuple(totals.at(cause), cause, group.nodes);
  });
  return groups;
}

std::vector<NodeIndex> find_nodes(const Explanation& explanation, std::string_view name) {
  std::vector<NodeIndex> named;
  std::vector<NodeIndex> producers;
  for (const NodeIndex node : explanation.nodes.keys()) {
    const std::string own = explanation.name(node);
    if (name == own || (name.ends_with(own) && name == full_name(explanation, node))) {
      named.push_back(node);
    }
    if (has_output(explanation, node, name)) producers.push_back(node);
  }
  if (named.empty() && producers.empty()) {
    throw Error("there is no node " + in_quotes(name), nearest_names(explanation, name));
  }
  return named.empty() ? producers : named;
}

NodeIndex find_node(const Explanation& explanation, std::string_view name) {
  const std::vector<NodeIndex> found = find_nodes(explanation, name);
  if (found.size() == 1) return found.front();
  std::vector<std::string> choices;
  for (const NodeIndex node : std::views::take(found, names_suggested)) {
    choices.push_back(in_quotes(own_name(explanation, node, name)));
  }
  throw Error(fmt::format("{} answer to {}", counted(found.size(), "node"), in_quotes(name)),
              fmt::format("name one by its body or its output: {}", fmt::join(choices, ", ")));
}

}  // namespace dagcut
