#include "quantised_units.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "dagcut/graph/scopes.hpp"

namespace dagcut {
namespace selectors {
namespace {

using LazyReason = std::function<Reason()>;

/// A value of unknown type is taken to be one.
bool may_be_float(ValueView value) {
  const ElementType element = value.type().element;
  return !value.is_omitted() &&
         (element == ElementType::unknown || name_of(element).contains("float"));
}

std::optional<NodeView> dequantiser_of(ValueView value) {
  const auto producer = value.producer();
  return producer && dequantises(*producer) ? producer : std::nullopt;
}

/// Whether a fully quantised operator may read it: a DQ's result, indices, or a float parameter.
bool suits_integer_kernel(ValueView input) {
  const auto& shape = input.type().shape;
  return !may_be_float(input) || dequantiser_of(input) ||
         (input.is_constant() && (!shape || shape->size() <= 1));
}

/// The Q nodes after `node`; none unless they alone take all its float results.
std::vector<NodeView> quantisers_after(NodeView node) {
  std::vector<NodeView> found;
  for (const ValueView result : node.outputs()) {
    if (!may_be_float(result)) continue;
    if (result.is_graph_output()) return {};
    for (const NodeView reader : result.consumers()) {
      if (!quantises(reader) || reader.input(0) != result) return {};
      if (found.empty() || found.back() != reader) found.push_back(reader);
    }
  }
  return found;
}

/// The one reader of `op`, if a rule names it as a follower and it reads no other activation.
std::optional<NodeView> follower_of(NodeView op, OperatorTable& operators) {
  if (op.consumers().size() != 1 || op.output().is_graph_output()) return std::nullopt;
  const NodeView next = op.consumers().front();
  const auto is_parameter = [&](ValueView input) {
    return input.is_omitted() || (input.is_constant() && !dequantiser_of(input));
  };
  const auto lists_it = [&](const Rulebook::UnitRule& rule) {
    return operators[next].is_in(rule.followers);
  };
  const bool follows = next.input(0) == op.output() && !quantises(next) && !dequantises(next) &&
                       std::ranges::all_of(next.inputs() | std::views::drop(1), is_parameter) &&
                       std::ranges::any_of(operators.rules().quantised(), lists_it);
  return follows ? std::optional(next) : std::nullopt;
}

bool is_bias(NodeView node) {
  const ValueView integers = integers_of(node);
  return integers.is_constant() && integers.type().element == ElementType::int32;
}

const Constraints& constraints_on(NodeView node, const QuantisedRule& rule) {
  if (quantises(node) || !node.input(0).is_constant()) return rule.activations;
  return is_bias(node) ? rule.biases : rule.weights;
}

/// Empty if `node` satisfies them all.
LazyReason objection(NodeView node, const Constraints& constraints) {
  const Constraint* failed = first_failed(node, constraints);
  if (failed == nullptr) return {};
  return [node, failed] { return reason_for(node, *failed); };
}

LazyReason objection(const QuantisedUnit& unit, const Rulebook::UnitRule& entry,
                     OperatorTable& operators) {
  const QuantisedRule& rule = entry.rule;
  if (!rule.forms.empty() && !std::ranges::contains(rule.forms, unit.form)) {
    return [&entry, form = unit.form] {
      return Reason{ReasonKind::constraint,
                    fmt::format("its form is {}", quantised_form_names()[std::to_underlying(form)]),
                    entry.prefix + ".forms"};
    };
  }
  if (auto reason = objection(unit.op, *operators[unit.op].constraints)) return reason;
  if (const auto follower = unit.follower) {
    if (!operators[*follower].is_in(entry.followers)) {
      return [follower] {
        return Reason{ReasonKind::pattern_incomplete,
                      "its rule does not let " + follower->op().name + " follow it"};
      };
    }
    if (auto reason = objection(*follower, *operators[*follower].constraints)) return reason;
  }

  std::optional<NodeView> first;
  for (const auto* nodes : {&unit.dequantisers, &unit.quantisers}) {
    for (const NodeView node : *nodes) {
      if (auto reason = objection(node, constraints_on(node, rule))) return reason;
      if (!rule.matching_scales || is_bias(node)) continue;
      if (!first) first = node;
      if (have_same_scale(*first, node)) continue;
      return [&entry, a = integers_of(*first), b = integers_of(node)] {
        return Reason{ReasonKind::constraint,
                      fmt::format("'{}' and '{}' are quantised differently", a.name(), b.name()),
                      entry.prefix + ".matching_scales"};
      };
    }
  }
  return {};
}

}  // namespace

std::vector<NodeId> QuantisedUnit::members() const {
  std::vector<NodeId> all{op.id()};
  if (follower) all.push_back(follower->id());
  for (const NodeView node : dequantisers) all.push_back(node.id());
  for (const NodeView node : quantisers) all.push_back(node.id());
  return all;
}

bool QuantisedUnit::shares(NodeView dequantiser) const {
  const ValueView result = dequantiser.output();
  const auto readers = result.consumers();
  return result.is_graph_output() || readers.front() != op || readers.back() != op;
}

std::optional<QuantisedUnit> unit_around(NodeView op, OperatorTable& operators) {
  if (quantises(op) || dequantises(op) || op.traits().offloaded || op.traits().fused) {
    return std::nullopt;
  }
  QuantisedUnit unit{.op = op};
  for (const ValueView input : op.inputs()) {
    if (const auto dequantiser = dequantiser_of(input)) unit.dequantisers.push_back(*dequantiser);
  }
  const std::size_t dequantised_inputs = unit.dequantisers.size();
  if (dequantised_inputs == 0) return std::nullopt;
  std::ranges::sort(unit.dequantisers, {}, &NodeView::id);
  unit.dequantisers.erase(std::ranges::unique(unit.dequantisers).begin(), unit.dequantisers.end());

  const auto follower = follower_of(op, operators);
  unit.quantisers = quantisers_after(follower.value_or(op));
  const bool requantised = !unit.quantisers.empty();
  if (requantised) unit.follower = follower;
  if (requantised && std::ranges::all_of(op.inputs(), suits_integer_kernel)) return unit;

  if (std::ranges::all_of(unit.dequantisers,
                          [](NodeView node) { return node.input(0).is_constant(); })) {
    return QuantisedUnit{
        .op = op, .form = QuantisedForm::weight_only, .dequantisers = std::move(unit.dequantisers)};
  }
  unit.form = QuantisedForm::partial;
  return requantised || dequantised_inputs > 1 ? std::optional(std::move(unit)) : std::nullopt;
}

std::expected<const Rulebook::UnitRule*, LazyReason> rule_for(const QuantisedUnit& unit,
                                                              OperatorTable& operators) {
  const OperatorFacts& facts = operators[unit.op];
  LazyReason first;
  for (const Rulebook::UnitRule& rule : operators.rules().quantised()) {
    if (!(rule.operators ? facts.is_in(*rule.operators) : facts.listed)) continue;
    LazyReason reason = objection(unit, rule, operators);
    if (!reason) return &rule;
    if (!first) first = std::move(reason);
  }
  if (first) return std::unexpected(std::move(first));
  return std::unexpected(
      [] { return Reason{ReasonKind::not_listed, "no quantised rule lists the operator"}; });
}

}  // namespace selectors

std::span<const std::string_view> quantised_form_names() noexcept {
  static constexpr std::array<std::string_view, 3> names{"full", "weight_only", "partial"};
  return names;
}

std::size_t count_split_quantised_units(const Graph& graph, const Plan& plan) {
  const selectors::Rulebook no_rules({}, {});
  const Scopes scopes(graph);
  std::size_t count = 0;
  for (const Layout& layout : plan.layouts) {
    const Graph& scope = scopes[layout.scope].graph;
    if (!std::ranges::contains(scope.tables().operators, std::string_view("DequantizeLinear"),
                               &Operator::name)) {
      continue;
    }
    IdMap<NodeId, SubgraphId> home(scope.node_count(), none<SubgraphId>);
    for (const SubgraphId subgraph : layout.members.keys()) {
      for (const NodeId member : layout.members[subgraph]) home[member] = subgraph;
    }
    const Mirror mirror(scope);
    const GraphView view(scope, mirror);
    selectors::OperatorTable operators(no_rules, scope);
    for (const NodeView node : view.nodes()) {
      const auto unit = selectors::unit_around(node, operators);
      const auto is_apart = [&](NodeId member) { return home[member] != home[node.id()]; };
      if (unit && std::ranges::any_of(unit->members(), is_apart)) ++count;
    }
  }
  return count;
}

}  // namespace dagcut
