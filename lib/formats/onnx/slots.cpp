#include "formats/onnx/slots.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/text.hpp"

#include "formats/onnx/node_fields.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::GraphProto;
using onnx::NodeProto;

/// Visits the names that the node's bodies take from around it, some more than once.
void for_each_capture(NodeProto& node, const std::function<void(std::string_view)>& visit) {
  for_each_body(node, [&](GraphProto& body) {
    NameSet own;
    for_each_definition(body, [&](const std::string& name) { own.insert(name); });
    const std::function<void(std::string_view)> read = [&](std::string_view name) {
      if (!own.contains(name)) visit(name);
    };
    for (NodeProto& inner : *body.mutable_node()) {
      std::ranges::for_each(inner.input(), read);
      for_each_capture(inner, read);
    }
    for (const auto& output : body.output()) read(output.name());
  });
}

}  // namespace

SlotId Slots::define(std::string_view name, const Slot& slot, const NodeProto* producer) {
  if (name.empty()) return none<SlotId>;
  const SlotId id = slots_.add(slot);
  if (!by_name_.emplace(name, id).second) {
    throw Error(fmt::format("value {} is produced twice{}", in_quotes(name),
                            producer != nullptr ? ", once by " + describe(*producer) : ""),
                "give each value its own name; check the model with onnx.checker");
  }
  return id;
}

Slot* Slots::find_here(std::string_view name) {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &slots_[found->second];
}

SlotId Slots::find(std::string_view name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const SlotId outer = outer_ != nullptr ? outer_->find(name) : none<SlotId>;
  if (outer == none<SlotId>) return outer;
  // `name` may belong to a body further in, which is emptied before this scope ends.
  const std::string_view lasting = outer_->by_name_.find(name)->first;
  return define(lasting, {.facts = outer_->slots_[outer].facts, .outer = outer});
}

Error Slots::never_produced(const std::string& reader, std::string_view name) const {
  std::vector<std::string_view> known;
  for (const Slots* scope = this; scope != nullptr; scope = scope->outer_) {
    known.append_range(std::views::keys(scope->by_name_));
  }
  std::ranges::sort(known);
  const auto nearest = nearest_name(name, known);
  return Error(fmt::format("{} {}, which nothing produces", reader, in_quotes(name)),
               (nearest ? "the nearest name is " + in_quotes(*nearest) + "; " : "") +
                   "check the model with onnx.checker");
}

/// Real files change a constant by appending another of its name, which ONNX Runtime allows.
/// The earlier node stays, without readers.
void Slots::override_constant(std::string_view name, const Repeated<NodeProto>& nodes,
                              Wiring& wiring) {
  const Slot* known = find_here(name);
  if (known == nullptr || index_of(known->producer) >= wiring.outputs.size()) return;
  const NodeProto& earlier = nodes[static_cast<int>(known->producer)];
  if (!traits_of(earlier).constant || earlier.output_size() != 1) return;
  wiring.outputs.items[wiring.outputs.starts[index_of(known->producer)]] = none<SlotId>;
  by_name_.erase(name);
  if (!wiring.overridden_constant) wiring.overridden_constant = name;
}

/// Fills in the inputs of `wiring`, and orders the nodes.
Array<NodeId> Slots::sort(Repeated<NodeProto>& nodes, Wiring& wiring) {
  Lists<NodeId, NodeId> producers;
  const auto depend_on = [&](const Slot& slot) {
    if (slot.producer != none<NodeId>) producers.items.push_back(slot.producer);
  };
  const std::function<void(std::string_view)> capture = [&](std::string_view name) {
    if (const Slot* slot = find_here(name)) depend_on(*slot);
  };
  for (NodeProto& node : nodes) {
    for (const std::string& name : node.input()) {
      const SlotId id = wiring.inputs.items.emplace_back(find(name));
      if (name.empty()) continue;
      if (id == none<SlotId>) throw never_produced(describe(node) + " reads", name);
      depend_on(slots_[id]);
    }
    for_each_capture(node, capture);
    wiring.inputs.close();
    producers.close();
  }
  auto order = topological_order(producers);
  if (order) return *std::move(order);
  const std::vector<NodeId>& cycle = order.error().nodes;
  const auto named = [&](NodeId node) { return describe(nodes[static_cast<int>(node)]); };
  constexpr std::size_t shown = 4;
  throw Error(
      fmt::format("the graph has a cycle: {} -> {}{}",
                  fmt::join(cycle | std::views::take(shown) | std::views::transform(named), " -> "),
                  cycle.size() > shown ? "... -> " : "", named(cycle.front())),
      "ONNX expresses recurrence with Loop or Scan; check the model with onnx.checker");
}

Wiring Slots::wire(Repeated<NodeProto>& nodes) {
  Wiring wiring;
  by_name_.reserve(by_name_.size() + nodes.size());
  slots_.reserve(slots_.size() + nodes.size());
  for (const NodeProto& node : nodes) {
    const Slot slot{.producer = id_at<NodeId>(wiring.outputs.size())};
    for (const std::string& name : node.output()) {
      if (traits_of(node).constant) override_constant(name, nodes, wiring);
      wiring.outputs.items.push_back(define(name, slot, &node));
    }
    wiring.outputs.close();
  }
  wiring.order = sort(nodes, wiring);
  return wiring;
}

void Slots::declare(SlotId id, onnx::TypeProto& type) {
  slots_[id].declared = &type;
  declarations_.emplace_back(id, &type);
}

void Slots::declare(Repeated<onnx::ValueInfoProto>& values) {
  for (auto& value : values) {
    if (!value.has_type()) continue;
    if (const auto found = by_name_.find(value.name()); found != by_name_.end()) {
      declare(found->second, *value.mutable_type());
    } else {
      strays_.emplace(value.name(), value.mutable_type());
    }
  }
}

onnx::TypeProto* Slots::stray_declaration(std::string_view name) const {
  const auto found = strays_.find(name);
  return found == strays_.end() ? nullptr : found->second;
}

}  // namespace dagcut::onnx_io
