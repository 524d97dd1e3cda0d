#include <map>

#include "dagcut/graph/mirror.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/apply.hpp"

namespace dagcut {
namespace {

/// Where a node's order edges attach in the new graph.
struct Ends {
  std::vector<NodeId> first;
  std::vector<NodeId> last;
};

class Inliner {
 public:
  explicit Inliner(const Graph& graph)
      : graph_(graph), rewriter_(graph), builder_(rewriter_.builder()) {
    for (const OrderEdge edge : graph.order_edges()) {
      if (!is_carried_over(edge)) ends_.insert({{edge.from, {}}, {edge.to, {}}});
    }
  }

  Graph run() && {
    for (const NodeId node : graph_.nodes()) {
      const auto first = id_at<NodeId>(builder_.graph().node_count());
      const auto ends = ends_.find(node);
      if (graph_.traits(node).fused) {
        const Graph body = inline_fused(graph_.fused_body(node));
        splice(node, body);
        if (ends != ends_.end()) ends->second = ends_of(body, first);
      } else {
        rewriter_.copy(node);
        if (ends != ends_.end()) ends->second = {.first = {first}, .last = {first}};
      }
    }
    for (const OrderEdge edge : graph_.order_edges()) {
      if (is_carried_over(edge)) continue;
      for (const auto [from, to] :
           std::views::cartesian_product(ends_[edge.from].last, ends_[edge.to].first)) {
        builder_.add_order_edge({from, to, edge.kind});
      }
    }
    return std::move(rewriter_).finish();
  }

 private:
  [[nodiscard]] bool is_carried_over(OrderEdge edge) const {
    return !graph_.traits(edge.from).fused && !graph_.traits(edge.to).fused;
  }

  static NodeId shifted(NodeId inner, NodeId first) {
    return NodeId{index_of(first) + index_of(inner)};
  }

  static Ends ends_of(const Graph& body, NodeId first) {
    const Mirror mirror(body);
    Ends ends;
    for (const NodeId node : body.nodes()) {
      if (mirror.producers(node).empty()) ends.first.push_back(shifted(node, first));
      if (mirror.consumers(node).empty()) ends.last.push_back(shifted(node, first));
    }
    return ends;
  }

  void splice(NodeId fused, const Graph& body) {
    const auto first = id_at<NodeId>(builder_.graph().node_count());
    copies_.assign(body.value_count(), omitted);
    seen_outside_as_.assign(body.value_count(), none<ValueId>);
    for (const ValueId value : body.values()) {
      if (body.origin(value) == Origin::weight && body.is_constant(value)) {
        copies_[value] = builder_.add_copy(body, value);
      }
    }
    for (const auto [port, argument] : std::views::zip(body.inputs(), graph_.inputs(fused))) {
      copies_[port] = rewriter_[argument];
    }
    const auto results = std::views::zip(body.outputs(), graph_.outputs(fused));
    for (const auto [port, result] : results) {
      if (graph_.origin(result) != Origin::omitted) seen_outside_as_[port] = result;
    }
    for (const NodeId node : body.nodes()) copy_inner(body, node);
    for (const auto [from, to, kind] : body.order_edges()) {
      builder_.add_order_edge({shifted(from, first), shifted(to, first), kind});
    }
    for (const auto [port, result] : results) rewriter_.map(result, copies_[port]);
  }

  void copy_inner(const Graph& body, NodeId node) {
    operands_.clear();
    for (const ValueId value : body.operands(node)) {
      operands_.push_back(value == omitted ? omitted : copies_[value]);
    }
    NodeSpec spec = builder_.spec_of(body, node);
    outputs_.assign(spec.outputs.begin(), spec.outputs.end());
    for (auto [output, value] : std::views::zip(outputs_, body.outputs(node))) {
      if (seen_outside_as_[value] == none<ValueId>) continue;
      const Tensor* contents = output.tensor;
      output = builder_.spec_of(graph_, seen_outside_as_[value]);
      output.tensor = contents;
    }
    spec.operands = operands_;
    spec.outputs = outputs_;
    const NodeId copy = builder_.add_node(spec);
    for (const auto [value, result] :
         std::views::zip(body.outputs(node), builder_.graph().outputs(copy))) {
      copies_[value] = result;
    }
  }

  const Graph& graph_;
  Rewriter rewriter_;
  GraphBuilder& builder_;
  std::map<NodeId, Ends> ends_;
  // For the values of the body being spliced in.
  IdMap<ValueId, ValueId> copies_;
  IdMap<ValueId, ValueId> seen_outside_as_;
  std::vector<ValueId> operands_;
  std::vector<ValueSpec> outputs_;
};

}  // namespace

Graph inline_fused(const Graph& graph) {
  return Scopes(graph).rewrite([](ScopeId /*scope*/, const Graph& scope) -> std::optional<Graph> {
    if (scope.data().fused.empty()) return std::nullopt;
    return Inliner(scope).run();
  });
}

}  // namespace dagcut
