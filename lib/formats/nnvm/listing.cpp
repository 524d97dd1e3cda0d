#include "formats/nnvm/listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::nnvm {

Listing::Listing(Json graph) {
  const Json listed = graph["nodes"];
  nodes.resize(listed.size());
  value_count = nodes.size();
  inputs.starts.reserve(nodes.size() + 1);
  inputs.items.reserve(2 * nodes.size());
  controls.starts.reserve(nodes.size() + 1);
  // MXNet ignores the row pointers, so those of an edited file may be stale.
  if (const auto row_ptr = graph.find("node_row_ptr");
      row_ptr && row_ptr->size() == nodes.size() + 1) {
    read_row_ptr(*row_ptr);
  }
  for (std::size_t i = 0; const Json json : listed.elements()) read_node(id_at<NodeId>(i++), json);
  for (const Json head : graph["heads"].elements()) heads.push_back(read_entry(head));
  for (const Json index : graph["arg_nodes"].elements()) {
    if (!nodes[NodeId{index.index(nodes.size(), "node")}].is_variable()) {
      throw index.error("this node is not a variable");
    }
  }
  for (const ListedNode& node : nodes) {
    if (node.is_variable() && node.outputs != 1) throw node.json.error("a variable has one output");
  }
  if (value_count > limits::outputs_per_node * nodes.size() + limits::spare_outputs) {
    throw graph.error(fmt::format("{} cannot have {}", counted(nodes.size(), "node"),
                                  counted(value_count, "output")),
                      fmt::format("dagcut allows {} for each node, and {} more; check node_row_ptr",
                                  limits::outputs_per_node, with_commas(limits::spare_outputs)));
  }
}

void Listing::read_row_ptr(Json row_ptr) {
  has_row_ptr = true;
  auto next = row_ptr.elements().begin();
  if ((*next).integer() != 0) throw(*next).error("the row pointers must start at 0");
  value_count = 0;
  for (ListedNode& node : nodes) {
    const auto end = (*++next).integer<std::uint32_t>();
    if (end < value_count) throw(*next).error("the row pointers must not decrease");
    node.outputs = static_cast<std::uint32_t>(end - std::exchange(value_count, end));
  }
}

void Listing::read_node(NodeId id, Json json) {
  ListedNode& node = nodes[id];
  node.json = json;
  const auto needs = [&](NodeId producer) {
    if (producer >= id && !out_of_order) out_of_order = id;
  };
  enum Key : std::uint8_t { op = 1, name = 2, wiring = 4 };
  unsigned seen = 0;
  const auto first_time = [&](Key key) {
    if ((std::exchange(seen, seen | key) & key) != 0) throw json.error("a key is there twice");
    return true;
  };
  for (const auto [key, value] : json.members()) {
    if (key == "op" && first_time(op)) {
      node.op = value.string();
    } else if (key == "name" && first_time(name)) {
      node.name = value.string();
    } else if (key == "inputs" && first_time(wiring)) {
      for (const Json entry : value.elements()) {
        needs(inputs.items.emplace_back(read_entry(entry)).node);
      }
    } else {
      node.has_more = true;
      if (key != "control_deps") continue;
      for (const Json index : value.elements()) {
        needs(controls.items.emplace_back(NodeId{index.index(nodes.size(), "node")}));
      }
    }
  }
  if (seen != (op | name | wiring)) {
    for (const char* key : {"op", "name", "inputs"}) std::ignore = json[key];
  }
  inputs.close();
  controls.close();
  if (node.is_variable() && !(inputs[id].empty() && controls[id].empty())) {
    throw json.error("a variable cannot depend on other nodes");
  }
}

Entry Listing::read_entry(Json json) {
  const auto parts = json.elements();
  auto part = parts.begin();
  const auto next = [&] {
    if (part == parts.end()) throw json.error("expected [node, output] or [node, output, version]");
    return *part++;
  };
  Entry entry{.node = NodeId{next().index(nodes.size(), "node")}};
  std::uint32_t& outputs = nodes[entry.node].outputs;
  entry.output = next().index(has_row_ptr ? outputs : limits::spare_outputs, "output");
  if (entry.output >= outputs)
    value_count += entry.output + 1 - std::exchange(outputs, entry.output + 1);
  if (part != parts.end()) {
    entry.version = next().integer<std::uint32_t>();
    short_entries = false;
  }
  if (part != parts.end()) throw json.error("expected at most 3 elements");
  return entry;
}

Array<NodeId> Listing::sorted_order() const {
  if (!out_of_order) return nodes.keys() | std::ranges::to<Array<NodeId>>();
  Lists<NodeId, NodeId> producers;
  for (const NodeId node : nodes.keys()) {
    for (const Entry& entry : inputs[node]) producers.items.push_back(entry.node);
    producers.add(controls[node]);
  }
  auto order = topological_order(producers);
  if (!order) {
    const ListedNode& node = nodes[order.error().nodes.front()];
    throw node.json.error(fmt::format("node {} lies on a cycle of {}", in_quotes(node.name),
                                      counted(order.error().nodes.size(), "node")));
  }
  return *std::move(order);
}

}  // namespace dagcut::nnvm
