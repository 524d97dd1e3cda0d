#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/limits.hpp"

#include "formats/json_format.hpp"
#include "formats/mindspore/pipeline.hpp"

namespace dagcut::mindspore {
namespace {

Error not_a_tree(const std::string& cause) {
  return Error("a pipeline must be a tree, but " + cause, use_own_format);
}

}  // namespace

Tree::Tree(const Graph& graph)
    : payload_(graph.payload()),
      maps_(payload_.root()["maps"].elements() | std::ranges::to<std::vector>()) {
  const auto roots = add(graph, {}, std::nullopt);
  std::size_t edges = 0;
  for (const Step& step : steps_) edges += step.children.size();
  if (roots.size() != 1 || edges + 1 != steps_.size()) throw not_a_tree("this has no single root");
}

std::vector<const Tree::Step*> Tree::add(const Graph& graph, std::span<const Step* const> inputs,
                                         std::optional<NodeId> fused) {
  IdMap<ValueId, const Step*> givers(graph.value_count());
  for (const auto [input, giver] : std::views::zip(graph.inputs(), inputs)) givers[input] = giver;
  const auto take = [&](std::span<const ValueId> values) {
    std::vector<const Step*> taken;
    for (const ValueId value : values) {
      if (value == omitted || givers[value] == nullptr) {
        throw not_a_tree("a dataset is missing or is read twice");
      }
      taken.push_back(std::exchange(givers[value], nullptr));
    }
    return taken;
  };
  for (const NodeId node : graph.nodes()) {
    auto children = take(graph.operands(node));
    if (graph.traits(node).fused) {
      const auto results = add(graph.fused_body(node), children, fused.value_or(node));
      for (const auto [value, giver] : std::views::zip(graph.outputs(node), results)) {
        givers[value] = giver;
      }
      continue;
    }
    const JsonPayload form(graph.payload(node));
    const auto map = form.find("map");
    if (graph.outputs(node).size() != 1 || !form.find("rest") || (map && children.size() != 1)) {
      throw Error(describe(graph, node) + " is neither a dataset nor an operation of a Map",
                  use_own_format);
    }
    Step& step = steps_.emplace_back(graph, node, std::move(children), fused);
    if (map) step.map = maps_[step.map_index = map->index(maps_.size(), "Map")];
    givers[graph.outputs(node).front()] = &step;
  }
  return take(graph.outputs());
}

std::vector<const Tree::Step*> Tree::operations_up_to(const Step& last) {
  std::vector<const Step*> operations;
  for (const Step* step = &last; step->map && step->map_index == last.map_index;
       step = step->children.front()) {
    operations.push_back(step);
  }
  std::ranges::reverse(operations);
  return operations;
}

void require_depth(std::size_t datasets) {
  if (datasets > limits::pipeline_depth) {
    throw Error(fmt::format("the pipeline is more than {} datasets deep", limits::pipeline_depth),
                "merge neighbouring Maps, or make fewer subgraphs");
  }
}

std::vector<std::string> names_in(Json object, std::string_view key) {
  const auto list = object.find(key);
  if (!list || list->is(Json::Kind::null)) return {};
  return list->elements() | std::views::transform(&Json::string) |
         std::ranges::to<std::vector<std::string>>();
}

}  // namespace dagcut::mindspore
