#include "formats/onnx/names.hpp"

#include <algorithm>
#include <ranges>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::onnx_io {

std::string_view UniqueNames::make(std::string_view base) {
  return maker_.make(base, [&](const std::string& name) { return !taken_.insert(name).second; });
}

ScopeNames::ScopeNames(const Graph& graph, const Setting& setting)
    : graph_(&graph),
      outer_(setting.outer),
      owner_(setting.owner),
      avoids_later_names_(setting.avoids_later_names),
      declared_(setting.declared.begin(), setting.declared.end()),
      values_(graph.value_count()) {
  owners_.reserve(graph.value_count());
  for (const auto [capture, outside] : std::views::zip(graph.captures(), setting.captured)) {
    values_[capture] = (*outer_)[outside];
    owners_.emplace(values_[capture], capture);
  }
  const auto claim_stated = [&](std::span<const ValueId> ports, const auto& stated) {
    for (const auto [port, name] : std::views::zip(ports, stated)) {
      if (claim(name, port) && values_[port].empty()) values_[port] = name;
    }
  };
  claim_stated(graph.inputs(), setting.inputs);
  for (const ValueId input : graph.inputs()) claim_label(input);
  claim_stated(graph.outputs(), setting.outputs);
  for (const auto [output, name] : std::views::zip(graph.outputs(), setting.outputs)) {
    if (claim(name, output)) continue;
    throw Error("the model's output " + in_quotes(name) + " has the name of another value",
                "convert the original model again");
  }
  const auto is_new_weight = [&](ValueId value) {
    return graph.origin(value) == Origin::weight && graph.payload(value) != initializer_mark;
  };
  for (const ValueId value : graph.values()) {
    if (!is_new_weight(value)) claim_label(value);
  }
  for (const ValueId value : graph.values()) {
    if (!values_[value].empty() || graph.origin(value) == Origin::omitted) continue;
    values_[value] = make(graph.name(value).empty() ? "value" : graph.name(value));
    owners_[values_[value]] = value;
    if (!is_new_weight(value)) renamed_.emplace(graph.name(value), values_[value]);
  }
  name_nodes();
}

std::string_view ScopeNames::declared_name(std::string_view label) const {
  const auto found = renamed_.find(label);
  return found == renamed_.end() || owners_.contains(label) ? label : found->second;
}

std::string_view ScopeNames::make(std::string_view base) {
  const std::string_view name = value_maker_.make(base, [&](std::string_view candidate) {
    for (const ScopeNames* scope = this; scope != nullptr; scope = scope->outer_) {
      if (scope->owners_.contains(candidate) || scope->declared_.contains(candidate)) return true;
    }
    return false;
  });
  owners_.emplace(name, omitted);
  return name;
}

bool ScopeNames::claim(std::string_view name, ValueId value) {
  return !name.empty() && owners_.emplace(name, value).first->second == value;
}

void ScopeNames::claim_label(ValueId value) {
  if (!values_[value].empty() || graph_->origin(value) == Origin::omitted) return;
  const std::string_view label = graph_->name(value);
  // A body's inputs and initializers may shadow outer values, but its results may not.
  if (graph_->producer(value) && is_defined_outside(label)) return;
  if (graph_->payload(value) == overridden_mark || claim(label, value)) values_[value] = label;
}

bool ScopeNames::is_defined_outside(std::string_view name) const {
  for (const ScopeNames* inner = this; inner->outer_ != nullptr; inner = inner->outer_) {
    const ScopeNames& scope = *inner->outer_;
    const auto found = scope.owners_.find(name);
    if (found == scope.owners_.end()) continue;
    if (avoids_later_names_) return true;
    if (found->second == omitted) continue;
    if (scope.graph_->producer(found->second) < inner->owner_) return true;
  }
  return false;
}

/// Files repeat the names of nodes and get them back so, but ONNX Runtime refuses that. So the
/// nodes that dagcut made must not add to it: replacements, and copies, known by renamed results.
void ScopeNames::name_nodes() {
  const Graph& graph = *graph_;
  const auto is_new = [&](NodeId node) {
    return graph.traits(node).offloaded || graph.traits(node).fused ||
           std::ranges::any_of(graph.outputs(node),
                               [&](ValueId value) { return values_[value] != graph.name(value); });
  };
  if (std::ranges::none_of(graph.nodes(), is_new)) return;
  NameSet taken;
  for (const NodeId node : graph.nodes()) {
    nodes_.push_back(graph.name(node));
    if (!is_new(node)) taken.insert(graph.name(node));
  }
  for (const NodeId node : graph.nodes()) {
    if (nodes_[node].empty() || !is_new(node) || taken.insert(nodes_[node]).second) continue;
    nodes_[node] =
        node_maker_.make(nodes_[node], [&](std::string_view name) { return taken.contains(name); });
    taken.insert(nodes_[node]);
  }
}

}  // namespace dagcut::onnx_io
