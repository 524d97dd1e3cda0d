#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/graph.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

// Columns from a file become a Graph only after all that GraphBuilder ensures has been checked.

namespace dagcut {
namespace {

/// Keeps what the owner of a body must know of it, so that a shared body is looked at only once.
struct LoadedGraph : GraphData {
  /// Its nodes, values and operands, with those of each body as often as that is used.
  std::uint64_t items = 0;
  bool side_effect = false;
  bool random = false;
};

[[noreturn]] void refuse(std::string_view subject, std::string_view fault) {
  throw Error(fmt::format("the graph is not valid: {} {}", subject, fault),
              "undo any edits to the file, or convert the model again");
}

void require(bool holds, std::string_view column, std::string_view fault) {
  if (!holds) refuse(column, fault);
}

template <Id I>
void require(bool holds, I id, std::string_view fault) {
  if (!holds) [[unlikely]] {
    refuse(fmt::format("{} {}", std::same_as<I, NodeId> ? "node" : "value", index_of(id)), fault);
  }
}

void require_below(const auto& column, std::size_t count, std::string_view name) {
  std::uint32_t largest = 0;
  for (const auto id : column) largest = std::max(largest, index_of(id));
  require(column.empty() || largest < count, name, "holds an index that is out of range");
}

bool strictly_ascends(const auto& column, const auto& key) {
  return std::ranges::adjacent_find(column, std::ranges::greater_equal{}, key) == column.end();
}

class Loader {
 public:
  Loader(LoadedGraph& graph, std::vector<Graph> fused_bodies)
      : graph_(graph), fused_bodies_(std::move(fused_bodies)) {}

  void run() {
    check_sizes();
    check_indices();
    graph_.items = 1 + graph_.ops.size() + graph_.types.size() + graph_.operands.items.size();
    graph_.producers.assign(graph_.types.size(), none<NodeId>);
    for (const NodeId node : graph_.ops.keys()) load_node(node);
    require(next_body_ == graph_.bodies.size(), "'body_owners'", "disagrees with the traits");
    require(graph_.fused.size() == fused_bodies_.size(), "'fused_bodies'", "is too long");
    check_values();
  }

 private:
  void check_sizes() const {
    const GraphData& g = graph_;
    const auto same_size = [](const auto& first, const auto&... others) {
      return first.size() <= limits::graph_items && ((others.size() == first.size()) && ...);
    };
    require(same_size(g.ops, g.attributes, g.devices, g.traits, g.operands, g.results, g.node_names,
                      g.node_payloads),
            "the columns of nodes", "differ in length");
    require(same_size(g.types, g.flags, g.value_names, g.value_payloads), "the columns of values",
            "differ in length");
    require(same_size(g.tensors, g.tensor_owners) && same_size(g.bodies, g.body_owners),
            "the tensors or bodies", "differ in number from their owners");
    require(g.results.empty() ||
                index_of(g.results.back().first) + g.results.back().count <= g.types.size(),
            "'results'", "needs more values than there are");
  }

  void check_indices() const {
    const GraphData& g = graph_;
    const GraphTables* tables = g.tables.get();
    require(tables != nullptr && !tables->types.empty() && tables->types.front() == Type{} &&
                !tables->attributes.empty() && tables->attributes.front().empty() &&
                !tables->devices.empty() && tables->devices.front().empty(),
            "'tables'", "must start its types, attributes and devices with an empty entry");
    require_below(g.ops, tables->operators.size(), "'ops'");
    require_below(g.attributes, tables->attributes.size(), "'attributes'");
    require_below(g.devices, tables->devices.size(), "'devices'");
    require_below(g.types, tables->types.size(), "'types'");
    require_below(g.inputs, g.types.size(), "'inputs'");
    require_below(g.captures, g.types.size(), "'captures'");
    require_below(g.outputs, g.types.size(), "'outputs'");
    require_below(g.tensor_owners, g.types.size(), "'tensor_owners'");
    require(strictly_ascends(g.tensor_owners, std::identity{}), "'tensor_owners'", "is not sorted");
    require(strictly_ascends(g.order_edges, edge_key), "'order_edges'", "is not sorted");
    for (const OrderEdge edge : g.order_edges) {
      require(edge.from < edge.to && g.ops.has(edge.to), "an order edge",
              "does not lead from an earlier node to a later one");
    }
  }

  static std::pair<NodeId, NodeId> edge_key(const OrderEdge& edge) { return {edge.to, edge.from}; }

  void load_node(NodeId node) {
    const Traits traits = graph_.traits[node];
    const auto operands = graph_.operands[node];
    const auto [first, count] = graph_.results[node];
    bool constant = !operands.empty();
    for (const ValueId value : operands) {
      if (value == omitted) continue;
      require(value < first && graph_.flags[value].origin != Origin::omitted, node,
              "reads a value that does not exist before it");
      constant &= graph_.flags[value].constant;
    }
    if (traits != Traits{}) {
      load_traits(node, traits, operands);
      constant = traits.constant || (constant && !traits.side_effect && !traits.random);
    }
    for (const ValueId value : ids(first, count)) {
      const ValueFlags flags = graph_.flags[value];
      require(flags.weight == traits.constant && flags.constant == constant, value,
              "has flags that disagree with its producer");
      graph_.producers[value] = node;
    }
  }

  void load_traits(NodeId node, Traits traits, std::span<const ValueId> operands) {
    require(!traits.constant || operands.empty(), node, "is a constant, but has inputs");
    require(!traits.projection || (!operands.empty() && operands[0] != omitted), node,
            "is a projection, but reads no tuple");
    if (traits.has_bodies) load_bodies(node, operands);
    if (traits.fused) load_fused(node);
    if (traits.side_effect) {
      const NodeId before = std::exchange(last_effect_, node);
      require(
          before == none<NodeId> ||
              std::ranges::binary_search(graph_.order_edges, std::pair(node, before), {}, edge_key),
          node, "has a side effect, but no order edge from the one before");
    }
    graph_.side_effect |= traits.side_effect;
    graph_.random |= traits.random;
  }

  void load_bodies(NodeId node, std::span<const ValueId> operands) {
    const std::size_t first = next_body_;
    std::size_t captures = 0;
    while (next_body_ < graph_.bodies.size() && graph_.body_owners[next_body_] == node) {
      const Graph& body = graph_.bodies[next_body_++].graph;
      captures += body.captures().size();
      nest(node, body);
    }
    require(next_body_ > first, node, "has no body, although its traits say so");
    require(captures <= operands.size() && !std::ranges::contains(operands.last(captures), omitted),
            node, "lacks a value that one of its bodies captures");
  }

  void load_fused(NodeId node) {
    const auto index = static_cast<std::uint32_t>(graph_.fused.size());
    require(index < fused_bodies_.size(), node, "is fused, but has no subgraph");
    const Graph& body = fused_bodies_[index];
    require(!graph_.traits[node].has_bodies && body.captures().empty() &&
                body.inputs().size() == graph_.operands[node].size() &&
                body.outputs().size() == graph_.results[node].count,
            node, "has other inputs or outputs than its subgraph");
    nest(node, body);
    graph_.regions.push_back(std::make_shared<Regions>(body));
    graph_.fused.emplace_back(node, index, SubgraphId{});
  }

  void nest(NodeId node, const Graph& body) {
    const auto& inner = static_cast<const LoadedGraph&>(body.data());
    const Traits traits = graph_.traits[node];
    require((traits.side_effect || !inner.side_effect) && (traits.random || !inner.random), node,
            "lacks a trait of a node inside it");
    if (inner.depth >= limits::body_depth) {
      throw Error(fmt::format("bodies are nested more than {} deep", limits::body_depth),
                  "flatten the model's control flow");
    }
    graph_.depth = std::max(graph_.depth, inner.depth + 1);
    graph_.items += inner.items;
  }

  void check_values() const {
    enum Listed : std::uint8_t { as_input = 1, as_capture = 2, as_output = 4 };
    IdMap<ValueId, std::uint8_t> listed(graph_.types.size());
    for (const auto& [list, mark] :
         {std::pair(&graph_.inputs, as_input), std::pair(&graph_.captures, as_capture)}) {
      for (const ValueId value : *list) {
        require(std::exchange(listed[value], mark) == 0, value, "is listed twice");
      }
    }
    for (const ValueId value : graph_.outputs) listed[value] |= as_output;
    for (const ValueId value : graph_.tensor_owners) {
      require(graph_.flags[value].weight, value, "has contents, but is not a weight");
    }
    for (const ValueId value : listed.keys()) {
      const ValueFlags flags = graph_.flags[value];
      const bool produced = graph_.producers[value] != none<NodeId>;
      const unsigned port = listed[value] & (as_input | as_capture);
      bool fits = false;
      switch (flags.origin) {
        case Origin::result:
          fits = produced && port == 0;
          break;
        case Origin::omitted:
          fits = produced && listed[value] == 0;
          break;
        case Origin::input:
          fits = !produced && port == as_input;
          break;
        case Origin::capture:
          fits = !produced && port == as_capture;
          break;
        case Origin::weight:
          fits = !produced && flags.weight && port != as_capture;
          break;
      }
      require(fits && flags.graph_output == ((listed[value] & as_output) != 0), value,
              "has flags that disagree with its place in the graph");
    }
  }

  LoadedGraph& graph_;
  std::vector<Graph> fused_bodies_;
  std::size_t next_body_ = 0;
  NodeId last_effect_ = none<NodeId>;
};

}  // namespace

Graph Stored<Graph>::load(Form form, const ArchiveContext& context) {
  auto graph = std::make_shared<LoadedGraph>(std::move(form.columns));
  Loader(*graph, std::move(form.fused_bodies)).run();
  if (graph->items > context.input_bytes + limits::shared_body_items) {
    throw Error(fmt::format("shared bodies expand to more than {} nodes, values and operands",
                            with_commas(limits::shared_body_items)),
                "express the repetition with a loop");
  }
  return Graph(std::move(graph));
}

}  // namespace dagcut
