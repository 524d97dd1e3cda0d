#include <algorithm>

#include <fmt/format.h>

#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/graph/mirror.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

#include "partition/fusion.hpp"
#include "partition/grouping/layout.hpp"

namespace dagcut {
namespace {

constexpr std::string_view other_model = "the plan was made for another model";
constexpr std::string_view plan_again = "make a new plan with `dagcut partition --plan`";

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  throw Error(fmt::format(text, std::forward<Arguments>(arguments)...));
}

template <class T>
bool is_well_formed(const Lists<SubgraphId, T>& lists, std::size_t count) {
  return lists.starts.size() == count + 1 && lists.starts.front() == 0 &&
         lists.starts.back() == lists.items.size() && std::ranges::is_sorted(lists.starts);
}

NodeSets check_members(const Graph& graph, const Layout& layout) {
  const std::size_t count = layout.serials.size();
  if (!is_well_formed(layout.members, count) || !is_well_formed(layout.inputs, count) ||
      !is_well_formed(layout.outputs, count)) {
    fail("the lists of members, inputs, outputs and serials do not line up");
  }
  std::vector<bool> taken(graph.node_count());
  for (const SubgraphId subgraph : layout.members.keys()) {
    const auto members = layout.members[subgraph];
    if (members.empty() || !std::ranges::is_sorted(members) ||
        index_of(members.back()) >= graph.node_count()) {
      fail("subgraph {} is not an ascending list of the graph's nodes", index_of(subgraph));
    }
    for (const NodeId node : members) {
      if (taken[index_of(node)]) fail("{} is offloaded twice", describe(graph, node));
      taken[index_of(node)] = true;
      if (graph.traits(node).constant || graph.traits(node).fused) {
        fail("{} is constant or fused, and cannot be offloaded", describe(graph, node));
      }
    }
  }
  NodeSets subgraphs = sets_of(layout, graph.node_count());
  for (const NodeId node : graph.nodes()) {
    const auto tuple =
        graph.traits(node).projection ? graph.producer(graph.operands(node)[0]) : std::nullopt;
    if (tuple && subgraphs.set_of[*tuple] != subgraphs.set_of[node]) {
      fail("{} is apart from the tuple that it reads", describe(graph, node));
    }
  }
  return subgraphs;
}

void check_order(const Graph& graph, const Mirror& mirror, const Layout& layout,
                 const NodeSets& subgraphs) {
  std::vector<bool> has_run(graph.node_count());
  const auto run = [&](NodeId node) {
    if (has_run[index_of(node)]) fail("{} runs twice", describe(graph, node));
    for (const NodeId producer : mirror.producers(node)) {
      if (!has_run[index_of(producer)]) {
        fail("{} runs before {}, which it needs: the order is wrong or the subgraphs form a cycle",
             describe(graph, node), describe(graph, producer));
      }
    }
    has_run[index_of(node)] = true;
  };
  std::uint32_t next = 0;
  for (const Step step : layout.order) {
    if (const auto* node = std::get_if<NodeId>(&step)) {
      if (!subgraphs.set_of.has(*node) || subgraphs.set_of[*node] != none<SubgraphId>) {
        fail("the running order lists node {}, which is not on the host", index_of(*node));
      }
      run(*node);
    } else if (step == Step(SubgraphId{next}) && next < subgraphs.count) {
      std::ranges::for_each(layout.members[SubgraphId{next++}], run);
    } else {
      fail("the running order does not list the subgraphs by number");
    }
  }
  for (const NodeId node : graph.nodes()) {
    if (!has_run[index_of(node)]) fail("{} never runs", describe(graph, node));
  }
}

NodeSets check_layout(const Graph& graph, const Layout& layout, Ports ports) {
  NodeSets subgraphs = check_members(graph, layout);
  const Mirror mirror(graph);
  check_order(graph, mirror, layout, subgraphs);
  Layout exact{.members = layout.members};
  find_boundaries(exact, mirror, subgraphs, value_costs(graph), ports);
  for (const SubgraphId subgraph : layout.members.keys()) {
    if (!std::ranges::equal(exact.inputs[subgraph], layout.inputs[subgraph]) ||
        !std::ranges::equal(exact.outputs[subgraph], layout.outputs[subgraph])) {
      fail("the inputs or outputs of subgraph {} are not those of its members", index_of(subgraph));
    }
  }
  return subgraphs;
}

bool is_on_host(const Scopes& scopes, ScopeId scope, const IdMap<ScopeId, NodeSets>& subgraphs) {
  for (; scope != ScopeId::top; scope = scopes[scope].parent) {
    const NodeSets& outer = subgraphs[scopes[scope].parent];
    if (outer.count > 0 && outer.set_of[scopes[scope].owner] != none<SubgraphId>) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> verify(const Graph& graph, const Plan& plan) {
  if (plan.fingerprint != fingerprint(graph)) return {std::string(other_model)};
  std::vector<std::string> faults;
  if (!is_backend_name(plan.backend)) {
    faults.push_back(in_quotes(plan.backend) + " is not a backend's name");
  }
  const Scopes scopes(graph);
  IdMap<ScopeId, NodeSets> subgraphs(scopes.size());
  std::optional<ScopeId> previous;
  for (const Layout& layout : plan.layouts) {
    try {
      if (!subgraphs.has(layout.scope) || std::exchange(previous, layout.scope) >= layout.scope) {
        fail("the layouts are not an ascending list of the graph's scopes");
      }
      if (!scopes[layout.scope].open || !is_on_host(scopes, layout.scope, subgraphs)) {
        fail("it belongs to a custom or offloaded node, and cannot be partitioned");
      }
      subgraphs[layout.scope] = check_layout(scopes[layout.scope].graph, layout, plan.ports);
    } catch (const Error& fault) {
      faults.emplace_back(layout.scope == ScopeId::top
                              ? fault.what()
                              : fmt::format("body {}: {}", index_of(layout.scope), fault.what()));
    }
  }
  return faults;
}

void require_fit(const Graph& graph, const Plan& plan) {
  const auto faults = verify(graph, plan);
  if (!faults.empty()) throw Error(faults.front(), std::string(plan_again));
}

void require_fingerprint(const Graph& graph, std::uint64_t expected) {
  if (fingerprint(graph) != expected)
    throw Error(std::string(other_model), std::string(plan_again));
}

}  // namespace dagcut
