#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/json_writer.hpp"
#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/graph/topological_order.hpp"

#include "formats/json_format.hpp"
#include "formats/mindspore/pipeline.hpp"

namespace dagcut::mindspore {
namespace {

using Style = JsonWriter::Style;

/// Sorts the members of an object into attributes and an object for the rest.
Attributes split_members(Json object, JsonWriter& rest,
                         std::initializer_list<std::string_view> skipped = {}) {
  std::vector<Attribute> attributes;
  rest.begin_object();
  for (const auto [key, json] : object.members()) {
    if (std::ranges::contains(skipped, key)) continue;
    if (auto value = attribute_from(json)) {
      attributes.emplace_back(std::string(key), *std::move(value));
    } else {
      json.write_to(rest.key(key));
    }
  }
  rest.end_object();
  return Attributes(std::move(attributes));
}

/// Lets selectors see a sampler, as "sampler.num_shards" and so on. The payload keeps it.
Attributes sampler_of(Json dataset) {
  const auto sampler = dataset.find("sampler");
  if (!sampler || !sampler->is(Json::Kind::object)) return {};
  std::vector<Attribute> fields;
  for (const auto [key, json] : sampler->members()) {
    if (auto value = attribute_from(json))
      fields.emplace_back(fmt::format("sampler.{}", key), *value);
  }
  return Attributes(std::move(fields));
}

/// The nodes that carry one mark.
struct Group {
  Json mark;
  std::vector<NodeId> nodes{};
};

/// Replaces each group with a fused node. In a tree, each value has one reader.
Graph with_fused(const Graph& graph, const std::vector<Group>& groups) {
  // Each group runs as its last node.
  IdMap<NodeId, NodeId> leaders(std::from_range, graph.nodes());
  IdMap<NodeId, const Group*> group_of(graph.node_count());
  for (const Group& group : groups) {
    for (const NodeId node : group.nodes) leaders[node] = group.nodes.back();
    group_of[group.nodes.back()] = &group;
  }
  const auto leader = [&](ValueId value) { return leaders[*graph.producer(value)]; };
  const auto for_each_crossing = [&](const auto& visit) {
    for (const NodeId node : graph.nodes()) {
      for (const ValueId value : graph.operands(node)) {
        if (leader(value) != leaders[node]) visit(leaders[node], value);
      }
    }
  };
  const std::size_t count = graph.node_count();
  const auto inputs = bucket<NodeId, ValueId>(count, for_each_crossing);
  const auto outputs = bucket<NodeId, ValueId>(count, [&](const auto& put) {
    for_each_crossing([&](NodeId /*reader*/, ValueId value) { put(leader(value), value); });
    put(leader(graph.outputs().front()), graph.outputs().front());
  });
  const auto order = topological_order(bucket<NodeId, NodeId>(count, [&](const auto& put) {
    for_each_crossing([&](NodeId reader, ValueId value) { put(reader, leader(value)); });
  }));
  if (!order) throw Error("the marked subgraphs form a cycle", "remove the keys 'dagcut'");

  Rewriter rewriter(graph);
  GraphBuilder& builder = rewriter.builder();
  for (const NodeId node : *order) {
    if (group_of[node] == nullptr) {
      if (leaders[node] == node) rewriter.copy(node);
      continue;
    }
    const auto& [mark, nodes] = *group_of[node];
    std::vector<ValueId> operands;
    for (const ValueId value : inputs[node]) operands.push_back(rewriter[value]);
    std::vector<ValueSpec> results;
    for (const ValueId value : outputs[node]) results.push_back(builder.spec_of(graph, value));
    JsonWriter unused;
    const auto attributes = mark.find("attributes");
    const NodeId fused = builder.add_fused_node(
        {.op = builder.intern(Operator{
             .name = "Subgraph",
             .domain = fmt::format("{}{}", fused_domain_prefix, mark["backend"].string())}),
         .name = mark["name"].string(),
         .operands = operands,
         .outputs = results,
         .attributes =
             builder.intern(attributes ? split_members(*attributes, unused) : Attributes{}),
         .traits = {.offloaded = true}},
        extract(graph, {.nodes = nodes, .inputs = inputs[node], .outputs = outputs[node]}));
    for (const auto [old, copy] : std::views::zip(outputs[node], builder.graph().outputs(fused))) {
      rewriter.map(old, copy);
    }
  }
  return std::move(rewriter).finish();
}

bool has_operations(Json dataset) {
  return dataset["op_type"].string() == "Map" && dataset["operations"].size() > 0;
}

Json child_of(Json map) {
  if (map["children"].size() != 1) throw map["children"].error("a Map needs exactly one child");
  for (const char* key : {"input_columns", "output_columns"}) std::ignore = names_in(map, key);
  return map["children"].at(0);
}

/// The keys of a Map that the writer makes anew.
bool is_added_or_inner(std::string_view key) {
  return key == "children" || key == "operations" || key == "offload" || key == mark_key ||
         key == sequel_key;
}

/// The Map's setting from before it was offloaded.
std::optional<Json> own_offload(Json map) {
  return map.find(mark_key).value_or(map).find("offload");
}

/// The settings of a Map that all its pieces have. Only the last piece keeps the others.
std::map<std::string_view, std::string> shared_settings(Json map, bool is_last) {
  std::map<std::string_view, std::string> settings;
  for (const auto [key, value] : map.members()) {
    if (is_added_or_inner(key) || key == "input_columns" || key == "output_columns") continue;
    const bool for_last = key == "project_columns" || key == "callback" || key == "cache";
    if (!for_last || (!is_last && value.dump() != "[]")) settings[key] = value.dump();
  }
  if (const auto own = own_offload(map)) settings["offload"] = own->dump();
  return settings;
}

/// Whether the writer made the two of one Map, and nobody has set them apart since.
bool continues(Json map, Json child) {
  if (!map.find(sequel_key) || !has_operations(child)) return false;
  const auto given =
      names_in(child, child.find("output_columns") ? "output_columns" : "input_columns");
  return given == names_in(map, "input_columns") &&
         shared_settings(map, true) == shared_settings(child, false);
}

class Reader {
 public:
  Graph run(Json root) && {
    builder_.set_format(std::string(format_name));
    maps_.begin_object().key("maps").begin_array();
    builder_.add_output(add_dataset(root, 1));
    builder_.set_payload(std::string(maps_.end_array().end_object().text()));
    Graph graph = std::move(builder_).finish();
    if (groups_.empty()) return graph;
    return with_fused(graph, groups_ | std::views::values | std::ranges::to<std::vector>());
  }

 private:
  ValueId add_dataset(Json dataset, std::size_t depth) {
    require_depth(depth);
    if (has_operations(dataset)) return add_map(dataset, depth);
    const std::string_view type = dataset["op_type"].string();
    std::vector<ValueId> children;
    for (const Json child : dataset["children"].elements())
      children.push_back(add_dataset(child, depth + 1));
    JsonWriter payload(Style::compact);
    const Attributes attributes = split_members(dataset, payload.begin_object().key("rest"),
                                                {"op_type", "children", mark_key});
    return add_node({.name = std::string(type), .defaults = sampler_of(dataset)}, children,
                    attributes, payload, dataset.find(mark_key));
  }

  /// Adds a Map, together with the pieces below it from which it was split.
  ValueId add_map(Json last, std::size_t depth) {
    std::vector<Json> pieces{last};
    while (continues(pieces.back(), child_of(pieces.back()))) {
      pieces.push_back(child_of(pieces.back()));
      require_depth(++depth);
    }
    ValueId rows = add_dataset(child_of(pieces.back()), depth + 1);
    maps_.begin_object();
    for (const auto [key, value] : last.members()) {
      if (is_added_or_inner(key)) continue;
      (key == "input_columns" ? pieces.back().find(key).value_or(value) : value)
          .write_to(maps_.key(key));
    }
    if (const auto own = own_offload(last)) own->write_to(maps_.key("offload"));
    maps_.end_object();
    for (const Json piece : std::views::reverse(pieces)) {
      for (const Json operation : piece["operations"].elements()) {
        rows = add_operation(operation, {&rows, 1}, piece.find(mark_key));
      }
    }
    ++map_count_;
    return rows;
  }

  ValueId add_operation(Json operation, std::span<const ValueId> child, std::optional<Json> mark) {
    const auto name = operation.find("tensor_op_name");
    const auto params = operation.find("tensor_op_params");
    const bool has_params = params && params->is(Json::Kind::object);
    JsonWriter payload(Style::compact);
    payload.begin_object().member("map", map_count_).key("rest").begin_object();
    copy_members(operation, payload, {has_params ? "tensor_op_params" : ""});
    payload.end_object();
    const Attributes attributes =
        has_params ? split_members(*params, payload.key("params")) : Attributes{};
    return add_node({.name = std::string(name ? name->string() : python_function)}, child,
                    attributes, payload, mark);
  }

  /// The files name nothing, so the second Resize becomes "Resize_1".
  ValueId add_node(const Operator& op, std::span<const ValueId> children,
                   const Attributes& attributes, JsonWriter& payload, std::optional<Json> mark) {
    const std::string name = fmt::format("{}_{}", op.name, counts_[op.name]++);
    const ValueSpec output{.name = name};
    const NodeId node = builder_.add_node({.op = builder_.intern(op),
                                           .name = name,
                                           .operands = children,
                                           .outputs = {&output, 1},
                                           .attributes = builder_.intern(attributes),
                                           .payload = payload.end_object().text()});
    if (mark) {
      groups_.try_emplace((*mark)["subgraph"].integer(), *mark).first->second.nodes.push_back(node);
    }
    return builder_.graph().outputs(node).front();
  }

  GraphBuilder builder_;
  JsonWriter maps_{Style::compact};
  std::size_t map_count_ = 0;
  std::map<std::string, std::size_t> counts_;
  std::map<std::int64_t, Group> groups_;
};

}  // namespace

Graph read_pipeline(Json root) { return Reader().run(root); }

}  // namespace dagcut::mindspore
