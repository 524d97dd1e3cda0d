#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/backends/op_set.hpp"
#include "dagcut/graph/builder.hpp"
#include "dagcut/partition/pass.hpp"

#include "support/notation.hpp"

namespace dagcut::testing {

using Lines = std::vector<std::string>;

/// Accepts the operators in `ops`, which spaces separate, or all of them for "all".
inline Backend accepting(std::string_view ops) {
  if (ops == "all") return all_operators_except({});
  return only_operators(std::ranges::to<Lines>(std::views::split(ops, ' ')));
}

/// A property whose hooks are functions.
struct Scripted final : CreateProperty {
  using CreateProperty::CreateProperty;

  std::function<std::vector<Use>(const GraphView&)> on_unshare;
  std::function<void(const Subgraph&, std::vector<Feed>&)> on_prepare;
  std::function<Decision(const Subgraph&)> on_create;

  std::vector<Use> uses_to_unshare(const GraphView& graph) override {
    return on_unshare ? on_unshare(graph) : std::vector<Use>{};
  }
  void prepare_inputs(const Subgraph& subgraph, std::vector<Feed>& feeds) override {
    if (on_prepare) on_prepare(subgraph, feeds);
  }
  Decision create(const Subgraph& subgraph) override {
    return on_create ? on_create(subgraph) : Replacement{};
  }
};

/// The backend "toy", with one Scripted property.
struct Toy {
  explicit Toy(SelectorFactory selectors, Grouping grouping = Grouping::each)
      : property(backend.add<Scripted>("main", std::move(selectors), grouping)) {}

  [[nodiscard]] Partition run(const Graph& graph) const {
    return partition(graph, backend, {.explain = true});
  }
  [[nodiscard]] Lines cut(std::string_view text) const {
    return subgraphs(run(parse_graph(text)).graph);
  }

  Backend backend{.name = "toy"};
  Scripted& property;
};

/// Adds a node with one result and no names, for graphs too large to write out.
inline ValueId add(GraphBuilder& builder, const char* op, const std::vector<ValueId>& operands) {
  const NodeId added = builder.add_node({.op = builder.intern(Operator{op}),
                                         .operands = operands,
                                         .outputs = std::array{ValueSpec{}}});
  return builder.graph().outputs(added).front();
}

inline SelectorFactory all_but(const std::string& op) {
  return nodes_where([op](NodeView node) { return !node.is(op); });
}

/// Why the last property left the top graph's node `name` on the host.
inline const Reason& reason_for(const Partition& partition, std::string_view name) {
  const Trace& trace = partition.traces.back();
  return trace.scopes[ScopeId::top].reasons.at(node(trace.graph, name));
}

}  // namespace dagcut::testing
