#include "analysis/check/sketch.hpp"

#include <algorithm>
#include <array>
#include <generator>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/builder.hpp"

namespace dagcut::check {
namespace {

class Drawing {
 public:
  explicit Drawing(const Sketch& sketch) : sketch_(sketch) {}

  Graph finish() && {
    std::set<ValueId> read;
    for (const Sketch::Node& node : sketch_.nodes) {
      add(node);
      read.insert_range(node.inputs);
    }
    for (const Sketch::Node& node : sketch_.nodes) {
      for (const ValueId value : node.outputs) {
        if (sketch_.values[value].exposed || !read.contains(value)) top_.add_output(drawn_[value]);
      }
    }
    return std::move(top_).finish();
  }

 private:
  /// The graph's value for one of the sketch's. It is added on first use.
  ValueId value_for(ValueId id) {
    if (id == omitted) return omitted;
    if (const auto known = drawn_.find(id); known != drawn_.end()) return known->second;
    const Sketch::Value& value = sketch_.values[id];
    const std::string name =
        value.contents ? fmt::format("w{}", weights_++) : fmt::format("x{}", inputs_++);
    const ValueSpec spec{.name = name,
                         .type = top_.intern(value.type),
                         .tensor = value.contents ? &*value.contents : nullptr};
    if (!value.contents) return drawn_[id] = top_.add_input(spec);
    if (!value.from_node) return drawn_[id] = top_.add_weight(spec);
    const NodeId constant = top_.add_node({.op = top_.intern(Operator{"Constant"}),
                                           .name = name,
                                           .outputs = std::array{spec},
                                           .traits = {.constant = true}});
    return drawn_[id] = top_.graph().outputs(constant).front();
  }

  std::string next_name() {
    constexpr std::size_t letters = 'w' - 'a';
    const std::size_t number = results_++;
    const auto letter = static_cast<char>('a' + number % letters);
    return number < letters ? std::string{letter} : fmt::format("{}{}", letter, number / letters);
  }

  /// Adds `spec` with the results of `node`, and returns those.
  std::vector<ValueId> place(GraphBuilder& builder, const Sketch::Node& node, NodeSpec spec) {
    std::vector<std::string> names(node.outputs.size());
    std::ranges::generate(names, [&] { return next_name(); });
    std::vector<ValueSpec> outputs;
    for (const auto [name, value] : std::views::zip(names, node.outputs)) {
      outputs.push_back({.name = name, .type = builder.intern(sketch_.values[value].type)});
    }
    spec.name = names.front();
    spec.outputs = outputs;
    const NodeId added = builder.add_node(spec);
    return {std::from_range, builder.graph().outputs(added)};
  }

  std::vector<ValueId> place(GraphBuilder& builder, const Sketch::Node& node,
                             const std::vector<ValueId>& operands) {
    return place(builder, node,
                 NodeSpec{.op = builder.intern(node.op),
                          .operands = operands,
                          .attributes = builder.intern(node.attributes)});
  }

  /// Appends what the body captures to `captured`.
  Body branch(std::string label, const Sketch::Node& node, std::vector<ValueId>& captured) {
    GraphBuilder body;
    std::map<ValueId, ValueId> inner{{omitted, omitted}};
    std::vector<ValueId> operands;
    for (const ValueId value : node.inputs) {
      if (!inner.contains(value)) {
        const ValueId outer = captured.emplace_back(value_for(value));
        inner[value] = body.add_bound(Origin::capture, top_.graph(), outer);
      }
      operands.push_back(inner[value]);
    }
    for (const ValueId result : place(body, node, operands)) body.add_output(result);
    return {std::move(label), std::move(body).finish()};
  }

  void add(const Sketch::Node& node) {
    std::vector<ValueId> operands;
    std::vector<ValueId> results;
    if (node.condition) {
      operands.push_back(value_for(*node.condition));
      const std::array bodies{branch("then_branch", node, operands),
                              branch("else_branch", node, operands)};
      results =
          place(top_, node,
                NodeSpec{.op = top_.intern(Operator{.name = "If", .version = node.op.version}),
                         .operands = operands,
                         .traits = {.open_bodies = true},
                         .bodies = bodies});
    } else {
      for (const ValueId value : node.inputs) operands.push_back(value_for(value));
      results = place(top_, node, operands);
    }
    for (const auto [value, result] : std::views::zip(node.outputs, results))
      drawn_[value] = result;
  }

  const Sketch& sketch_;
  GraphBuilder top_;
  std::map<ValueId, ValueId> drawn_;
  std::size_t inputs_ = 0;
  std::size_t weights_ = 0;
  std::size_t results_ = 0;
};

Sketch without(Sketch sketch, std::size_t first, std::size_t count) {
  const auto start = sketch.nodes.begin() + static_cast<std::ptrdiff_t>(first);
  sketch.nodes.erase(start, start + static_cast<std::ptrdiff_t>(count));
  return sketch;
}

/// Without the node at `position`, whose readers get its input `stand_in` instead.
Sketch bypassing(Sketch sketch, std::size_t position, ValueId stand_in) {
  const ValueId result = sketch.nodes[position].outputs.front();
  for (Sketch::Node& node : sketch.nodes) std::ranges::replace(node.inputs, result, stand_in);
  return without(std::move(sketch), position, 1);
}

Sketch changed(Sketch sketch, const auto& change) {
  change(sketch);
  return sketch;
}

/// Each has fewer nodes, or as many and one frill less. The boldest come first.
std::generator<Sketch> simpler_than(const Sketch& sketch) {
  const std::size_t size = sketch.nodes.size();
  for (std::size_t count = (size + 1) / 2; count > 0; count /= 2) {
    for (std::size_t i = 0; i + count <= size; i += count) co_yield without(sketch, i, count);
  }
  for (std::size_t i = 0; i < size; ++i) {
    const Sketch::Node& node = sketch.nodes[i];
    for (const ValueId input : node.inputs) {
      if (input == omitted) continue;
      if (sketch.values[input].type == sketch.values[node.outputs.front()].type) {
        co_yield bypassing(sketch, i, input);
      }
      if (sketch.values[input].from_node) {
        co_yield changed(sketch, [&](Sketch& own) { own.values[input].from_node = false; });
      }
      if (sketch.values[input].exposed) {
        co_yield changed(sketch, [&](Sketch& own) { own.values[input].exposed = false; });
      }
    }
    if (node.condition) co_yield changed(sketch, [&](Sketch& own) { own.nodes[i].condition = {}; });
  }
  if (sketch.grouping) co_yield changed(sketch, [](Sketch& own) { own.grouping = {}; });
  for (std::size_t later = 1; later < size; ++later) {
    for (std::size_t i = 0; i < later; ++i) co_yield without(without(sketch, later, 1), i, 1);
  }
}

std::optional<Sketch> first_simpler(const Sketch& sketch,
                                    const std::function<bool(const Sketch&)>& shows_fault) {
  for (Sketch simpler : simpler_than(sketch)) {
    if (shows_fault(simpler)) return simpler;
  }
  return std::nullopt;
}

}  // namespace

Graph build(const Sketch& sketch) { return Drawing(sketch).finish(); }

Sketch shrink(Sketch sketch, const std::function<bool(const Sketch&)>& shows_fault) {
  while (auto simpler = first_simpler(sketch, shows_fault)) sketch = std::move(*simpler);
  return sketch;
}

}  // namespace dagcut::check
