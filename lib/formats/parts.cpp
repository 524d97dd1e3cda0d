#include "formats/parts.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/extract.hpp"

namespace dagcut::split {

Part fused_part(const Graph& graph, NodeId node) {
  return {.fused = node,
          .inputs = graph.operands(node) | std::ranges::to<std::vector>(),
          .outputs = graph.outputs(node) | std::ranges::to<std::vector>()};
}

std::vector<Part> parts_of(const Graph& graph) {
  std::vector<Part> parts;
  const auto host_part = [&]() -> Part& {
    return parts.empty() || parts.back().fused ? parts.emplace_back() : parts.back();
  };
  IdMap<ValueId, std::size_t> makers(graph.value_count(), SIZE_MAX);
  IdMap<ValueId, std::size_t> last_readers(graph.value_count(), SIZE_MAX);
  const auto read = [&](ValueId value) {
    const std::size_t part = parts.size() - 1;
    if (value == omitted || makers[value] == part) return;
    if (std::exchange(last_readers[value], part) != part && !parts.back().fused) {
      parts.back().inputs.push_back(value);
    }
  };
  for (const NodeId node : graph.nodes()) {
    if (graph.traits(node).constant) continue;
    graph.traits(node).fused ? parts.push_back(fused_part(graph, node))
                             : host_part().nodes.push_back(node);
    std::ranges::for_each(graph.operands(node), read);
    for (const ValueId value : graph.outputs(node)) makers[value] = parts.size() - 1;
  }
  for (const ValueId value : graph.values()) {
    if (makers[value] == SIZE_MAX && graph.is_output(value) && graph.is_weight(value)) {
      host_part().outputs.push_back(value);
      read(value);
    } else if (makers[value] != SIZE_MAX && !parts[makers[value]].fused &&
               (graph.is_output(value) || last_readers[value] != SIZE_MAX)) {
      parts[makers[value]].outputs.push_back(value);
    }
  }
  // Runtimes refuse a model without outputs.
  for (Part& part : parts) {
    if (!part.outputs.empty() || part.nodes.empty()) continue;
    for (const ValueId value : graph.outputs(part.nodes.back())) {
      if (graph.origin(value) == Origin::result) part.outputs = {value};
    }
  }
  return parts;
}

std::string UniqueNames::take(std::string name) {
  while (name.empty() || !taken_.insert(name).second) name += fmt::format("_{}", taken_.size());
  return name;
}

std::vector<ValueId> arguments_among(const Graph& graph, std::span<const ValueId> values) {
  std::set<ValueId> seen{omitted};
  std::vector<ValueId> arguments;
  for (const ValueId value : values) {
    if (seen.insert(value).second && !graph.is_weight(value)) arguments.push_back(value);
  }
  return arguments;
}

IdMap<ScopeId, Declarations> declarations_of(const Scopes& scopes) {
  IdMap<ScopeId, Declarations> all(scopes.size());
  for (const ScopeId scope : scopes.keys()) {
    const Graph& outer = scopes[scope].graph;
    for (const NodeId node : outer.nodes()) {
      auto captured = outer.operands(node).subspan(outer.inputs(node).size());
      for (const ScopeId body : scopes.bodies(scope, node)) {
        const auto captures = scopes[body].graph.captures();
        for (const auto [capture, value] : std::views::zip(captures, captured)) {
          if (outer.type(value).is_tensor()) continue;
          const auto further = all[scope].find(value);
          all[body][capture] = further != all[scope].end() ? further->second : outer.payload(value);
        }
        captured = captured.subspan(captures.size());
      }
    }
  }
  return all;
}

Graph standalone(const Graph& graph, const Part& part, Wires& wires,
                 const Declarations& declarations, GraphBuilder builder) {
  const Graph body =
      part.fused
          ? graph.fused_body(*part.fused)
          : extract(graph, {.nodes = part.nodes, .inputs = part.inputs, .outputs = part.outputs});
  IdMap<ValueId, ValueId> copies(body.value_count(), omitted);
  std::map<ValueId, ValueId> ports{{omitted, omitted}};
  for (const auto [value, port] : std::views::zip(part.inputs, body.inputs())) {
    if (!ports.contains(value)) {
      ValueSpec spec = builder.spec_of(graph, value);
      spec.name = wires[value];
      if (declarations.contains(value)) spec.payload = declarations.at(value);
      const auto producer = graph.producer(value);
      if (producer && graph.traits(*producer).constant) {
        const NodeId copy = builder.add_node(builder.spec_of(graph, *producer));
        ports.insert_range(
            std::views::zip(graph.outputs(*producer), builder.graph().outputs(copy)));
      } else {
        ports[value] = graph.is_weight(value) ? builder.add_weight(spec) : builder.add_input(spec);
      }
    }
    copies[port] = ports[value];
  }
  for (const ValueId value : body.values()) {
    if (body.origin(value) == Origin::weight) copies[value] = builder.add_copy(body, value);
  }

  std::map<ValueId, ValueId> given(std::from_range, std::views::zip(body.outputs(), part.outputs));
  IdMap<NodeId, NodeId> nodes;
  for (const NodeId node : body.nodes()) {
    NodeSpec spec = builder.spec_of(body, node);
    std::vector<ValueId> operands;
    for (const ValueId value : body.operands(node)) {
      operands.push_back(value == omitted ? omitted : copies[value]);
    }
    std::vector<ValueSpec> outputs(std::from_range, spec.outputs);
    for (const auto [value, output] : std::views::zip(body.outputs(node), outputs)) {
      if (!given.contains(value)) continue;
      output.name = wires[given[value]];
      if (output.type == TypeId::unknown) output.type = builder.intern(graph.type(given[value]));
    }
    spec.operands = operands;
    spec.outputs = outputs;
    nodes.push_back(builder.add_copy(body, node, spec));
    for (const auto [old, copy] :
         std::views::zip(body.outputs(node), builder.graph().outputs(nodes.back()))) {
      copies[old] = copy;
    }
  }
  for (const auto [from, to, kind] : body.order_edges()) {
    builder.add_order_edge({nodes[from], nodes[to], kind});
  }
  for (const ValueId value : body.outputs()) builder.add_output(copies[value]);
  return std::move(builder).finish();
}

}  // namespace dagcut::split
