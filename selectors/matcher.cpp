#include "matcher.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "numbers.hpp"

namespace dagcut::selectors {
namespace {

/// How much of a spine the index follows. Paths multiply with depth, and few variants are left.
constexpr std::size_t index_depth = 5;

[[noreturn]] void refuse_search(const Graph& graph, NodeId root) {
  throw Error(fmt::format("matching patterns at {} takes more than {} attempts",
                          describe(graph, root), with_commas(limits::match_attempts)),
              "shorten the patterns, list their steps' operands, or let fewer steps escape");
}

}  // namespace

VariantIndex::VariantIndex(OperatorTable& operators) : operators_(&operators), states_(2) {
  states_[StateId::start].going_on.assign_range(operators.rules().variants().keys());
}

std::span<const VariantId> VariantIndex::ending_at(NodeView root) {
  found_.clear();
  ++search_;
  visits_ = 0;
  walk(StateId::start, root);
  if (visits_ > limits::match_attempts) refuse_search(root.graph(), root.id());
  std::ranges::sort(found_);
  return found_;
}

void VariantIndex::walk(StateId from, NodeView node) {
  const auto& next = states_[from].next;
  const OpId op = node.op_id();
  const StateId id = next.has(op) && next[op] != none<StateId> ? next[op] : add_state(from, node);
  if (id == StateId::dead) return;

  State& state = states_[id];
  if (std::exchange(state.search, search_) != search_) {
    for (const VariantId variant : state.done) found_.push_back(variant);
  }
  if (state.going_on.empty()) return;
  for (const NodeId producer : node.scope().mirror().producers(node.id())) {
    if (++visits_ > limits::match_attempts) return;
    walk(id, node.scope()[producer]);
  }
}

VariantIndex::StateId VariantIndex::add_state(StateId from, NodeView node) {
  const OperatorFacts& facts = (*operators_)[node];
  const std::uint32_t depth = states_[from].depth;
  State state{.depth = depth + 1};
  for (const VariantId id : states_[from].going_on) {
    const Rulebook::Entry& entry = operators_->rules().variants()[id];
    const auto& spine = entry.variant.spine;
    if (!facts.is_in(entry.step(spine[depth]).operators)) continue;
    (state.depth == std::min(spine.size(), index_depth) ? state.done : state.going_on)
        .push_back(id);
  }
  const bool alive = !state.done.empty() || !state.going_on.empty();
  const StateId id = alive ? states_.add(std::move(state)) : StateId::dead;
  auto& next = states_[from].next;
  if (!next.has(node.op_id())) next.resize(index_of(node.op_id()) + 1, none<StateId>);
  return next[node.op_id()] = id;
}

std::optional<Matcher::Found> Matcher::best_at(NodeView root, const Referee* referee) {
  view_ = &root.scope();
  referee_ = referee;
  attempts_ = 0;
  nodes_[0] = root.id();
  for (const VariantId id : index_.ending_at(root)) {
    entry_ = &operators_->rules().variants()[id];
    if (values_.size() < entry_->variant.value_count) values_.resize(entry_->variant.value_count);
    if (match_from(0)) return Found{id, std::span(nodes_).first(entry_->variant.steps.size())};
  }
  return std::nullopt;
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
  if (++attempts_ > limits::match_attempts) refuse_search(view_->graph(), nodes_[0]);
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
  if (!(*operators_)[node].is_in(step.operators) || std::ranges::contains(matched, node.id())) {
    return false;
  }
  // Every step that reads this one is matched already, so any other reader is outside.
  return referee_ == nullptr || ((position == 0 || step.may_escape || !escaping(node, matched)) &&
                                 referee_->is_available(node, (*view_)[nodes_[0]]) &&
                                 failed_constraint(node, step) == nullptr);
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
