#include "matcher.hpp"

#include <algorithm>

#include "numbers.hpp"

namespace dagcut::selectors {

std::span<const NodeId> Matcher::match(NodeView root, VariantId variant, const Referee* referee) {
  attempts_ = 0;
  view_ = &root.scope();
  referee_ = referee;
  entry_ = &operators_->rules().variants()[variant];
  nodes_[0] = root.id();
  if (values_.size() < entry_->variant.value_count) values_.resize(entry_->variant.value_count);
  return std::span(nodes_).first(match_from(0) ? entry_->variant.steps.size() : 0);
}

const Constraint* Matcher::failed_constraint(NodeView node, const Rulebook::Step& step) {
  const Constraint* failed = first_failed(node, *(*operators_)[node].constraints);
  return failed != nullptr ? failed : first_failed(node, step.constraints);
}

std::optional<ValueView> Matcher::escaping(NodeView node, std::span<const NodeId> inside) {
  const Graph& graph = node.graph();
  for (const ValueId value : graph.outputs(node.id())) {
    if (graph.is_output(value)) return node.scope()[value];
    for (const NodeId reader : node.scope().mirror().readers(value)) {
      if (!std::ranges::contains(inside, reader)) return node.scope()[value];
    }
  }
  return std::nullopt;
}

/// Recursion is on the steps of a pattern, of which there are few.
bool Matcher::match_from(std::size_t position) {
  const auto& steps = entry_->variant.steps;
  if (position == steps.size()) {
    return referee_ == nullptr || referee_->allows(std::span(nodes_).first(position));
  }
  if (++attempts_ > limits::match_attempts) throw SearchTooLong((*view_)[nodes_[0]]);
  const NodeView node = (*view_)[nodes_[position]];
  if (!admits(position, node)) return false;

  const auto& [source, arity, links] = steps[position];
  auto inputs = view_->graph().inputs(node.id());
  if (arity == Pattern::Inputs::anywhere) {
    return std::ranges::any_of(
        inputs, [&](ValueId input) { return bind(links[0], input) && match_from(position + 1); });
  }
  while (inputs.size() > links.size() && inputs.back() == omitted) {
    inputs = inputs.first(inputs.size() - 1);
  }
  if (arity == Pattern::Inputs::exactly && inputs.size() > links.size()) return false;

  const auto match_in_order = [&](std::span<const ValueId> order) {
    for (std::size_t index = 0; index < links.size(); ++index) {
      if (!bind(links[index], index < order.size() ? order[index] : omitted)) return false;
    }
    return match_from(position + 1);
  };
  if (match_in_order(inputs)) return true;
  return inputs.size() == 2 && !links.empty() && inputs[0] != inputs[1] &&
         (*operators_)[node].is_in(entry_->recipe->commutative) &&
         match_in_order(std::array{inputs[1], inputs[0]});
}

bool Matcher::admits(std::size_t position, NodeView node) {
  const Rulebook::Step& step = entry_->step(position);
  const auto matched = std::span(nodes_).first(position);
  const OperatorFacts& facts = (*operators_)[node];
  if (!facts.is_in(step.operators) || std::ranges::contains(matched, node.id())) return false;
  if (referee_ == nullptr) return true;
  if (!referee_->is_available(node, (*view_)[nodes_[0]])) return false;
  // Every step that reads this one is matched already, so any other reader is outside. A sole
  // reader is the step that led here.
  const Outline& outline = (*outlines_)[node.id()];
  const bool is_enclosed =
      position == 0 || step.may_escape ||
      (outline.first_reader == outline.last_reader && outline.last_reader != none<NodeId>);
  if (!is_enclosed && escaping(node, matched)) return false;
  return (facts.constraints->empty() && step.constraints.empty()) ||
         failed_constraint(node, step) == nullptr;
}

bool Matcher::bind(const Link& link, ValueId value) {
  using enum Link::Kind;
  if (link.kind == any) return true;
  if (value == omitted) return false;
  if (link.kind == number) return is_number((*view_)[value], link.number);
  if (link.kind == new_value) values_[link.index] = value;
  if (link.kind == new_value || link.kind == same_value) return values_[link.index] == value;

  const NodeId producer = view_->mirror().producer(value);
  if (producer == none<NodeId>) return false;
  if (link.output && (*view_)[producer].output(*link.output).id() != value) return false;
  if (link.kind == new_step) nodes_[link.index] = producer;
  return nodes_[link.index] == producer;
}

}  // namespace dagcut::selectors
