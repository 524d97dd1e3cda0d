#include "dagcut/selectors/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagcut {

Reason reason_for(NodeView node, const Constraint& failed) {
  return {.kind = ReasonKind::constraint,
          .detail = failed.seen ? failed.seen(node) : failed.name + " does not hold",
          .constraint = failed.name};
}

namespace constraints {
namespace {

std::string describe_type(ValueView value) { return "is " + to_string(value.type()); }

enum class Side : std::uint8_t { input, output };

ValueView value_at(NodeView node, Side side, std::size_t position) {
  return side == Side::input ? node.input(position) : node.output(position);
}

std::string complaint(std::string_view role, ValueView value, const ValueTest& test) {
  return fmt::format("{} '{}' {}", role, value.name(),
                     test.seen ? test.seen(value) : "fails " + test.name);
}

Constraint on_value(Side side, std::size_t position, const ValueTest& test) {
  const std::string_view role = side == Side::input ? "input" : "output";
  return {
      .name = fmt::format("{}.{}.{}", role, position, test.name),
      .holds =
          [=](NodeView node) {
            const ValueView value = value_at(node, side, position);
            return value.is_omitted() || test.holds(value);
          },
      .seen = [=](NodeView node) { return complaint(role, value_at(node, side, position), test); }};
}

std::optional<ValueView> first_failing_data(NodeView node, const ValueTest& test) {
  for (const ValueView value : node.inputs()) {
    if (!value.is_omitted() && !value.is_constant() && !test.holds(value)) return value;
  }
  for (const ValueView value : node.outputs()) {
    if (!value.is_omitted() && !test.holds(value)) return value;
  }
  return std::nullopt;
}

using Integers = std::vector<std::int64_t>;

/// The defaults that ONNX states in words only, because they depend on the node's inputs.
std::optional<AttributeValue> implied_attribute(NodeView node, std::string_view name) {
  const std::string_view op = node.op().name;
  const bool convolves = op.contains("Conv");
  if (!node.op().domain.empty() || !(convolves || op.ends_with("Pool"))) return std::nullopt;

  const auto& filter = node.input(op == "QLinearConv" ? 3 : 1).type().shape;
  const auto& data = node.input(0).type().shape;
  const auto* kernel = std::get_if<Integers>(node.attribute("kernel_shape"));
  const auto& ranked = convolves && filter ? filter : data;
  if (kernel == nullptr && (!ranked || ranked->size() < 2)) return std::nullopt;
  const std::size_t axes = kernel != nullptr ? kernel->size() : ranked->size() - 2;

  if (name == "strides" || name == "dilations") return Integers(axes, 1);
  if (name == "pads") {
    const auto* automatic = std::get_if<std::string>(node.attribute("auto_pad"));
    if (automatic == nullptr || !automatic->starts_with("SAME")) return Integers(2 * axes, 0);
  }
  if (name == "kernel_shape" && convolves && filter) {
    Integers sizes;
    for (const Dim& dim : *filter | std::views::drop(2)) {
      if (!dim.size) return std::nullopt;
      sizes.push_back(*dim.size);
    }
    return sizes;
  }
  return std::nullopt;
}

/// Calls `use` with the attribute's value, or with null.
template <class Use>
auto with_attribute(NodeView node, std::string_view name, const Use& use) {
  if (const AttributeValue* value = node.attribute(name)) return use(value);
  const auto implied = implied_attribute(node, name);
  return use(implied ? &*implied : nullptr);
}

/// A number or a list of them, whatever their type.
struct Numbers {
  std::vector<double> items{};
  bool is_list = false;
};

std::optional<Numbers> as_numbers(const AttributeValue& value) {
  return std::visit(
      []<class T>(const T& held) -> std::optional<Numbers> {
        if constexpr (std::is_arithmetic_v<T>) {
          return Numbers{.items = {static_cast<double>(held)}};
        } else if constexpr (std::same_as<T, Integers> || std::same_as<T, std::vector<double>>) {
          return Numbers{.items = {held.begin(), held.end()}, .is_list = true};
        } else {
          return std::nullopt;
        }
      },
      value);
}

/// Files store floats in 32 bits, so the 0.1 that a user types is not the 0.1 that a node has.
float narrow(double number) { return static_cast<float>(number); }

bool same_value(const AttributeValue& a, const AttributeValue& b) {
  const bool floats =
      std::holds_alternative<double>(a) || std::holds_alternative<std::vector<double>>(a);
  if (a.index() == b.index() && !floats) return a == b;
  const auto left = as_numbers(a);
  const auto right = as_numbers(b);
  return left && right && left->is_list == right->is_list &&
         std::ranges::equal(left->items, right->items, {}, narrow, narrow);
}

bool is_allowed(const AttributeValue* value, const AllowedValues& allowed) {
  if (value == nullptr) return allowed.may_be_absent;
  const auto is_it = [&](const AttributeValue& listed) { return same_value(*value, listed); };
  if (!allowed.values.empty() && std::ranges::none_of(allowed.values, is_it)) return false;
  if (!allowed.range) return true;
  const auto numbers = as_numbers(*value);
  return numbers && std::ranges::all_of(numbers->items, [&](double number) {
           const bool stored_as_float = narrow(number) == number && number != std::trunc(number);
           return allowed.range->contains(number) ||
                  (stored_as_float &&
                   (number == narrow(allowed.range->min) || number == narrow(allowed.range->max)));
         });
}

std::vector<std::string> attributes_in(const auto& constraints) {
  std::vector<std::string> names;
  for (const Constraint& constraint : constraints) names.append_range(constraint.attributes);
  return names;
}

std::string_view standard_as_empty(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view{} : domain;
}

}  // namespace

ValueTest element_types(std::vector<ElementType> allowed) {
  return {"types",
          [allowed = std::move(allowed)](ValueView value) {
            return std::ranges::contains(allowed, value.type().element);
          },
          describe_type};
}

ValueTest rank(Range<std::int64_t> allowed) {
  return {"rank",
          [allowed](ValueView value) {
            const auto& shape = value.type().shape;
            return shape && allowed.contains(std::ssize(*shape));
          },
          describe_type};
}

ValueTest static_shape() {
  return {"static_shapes", [](ValueView value) { return value.type().has_static_shape(); },
          describe_type};
}

ValueTest constant() {
  return {"constant", [](ValueView value) { return value.is_constant(); },
          [](ValueView value) {
            return value.is_weight() ? "is a weight that callers may override" : "is not constant";
          }};
}

Constraint on_data(const ValueTest& test) {
  return {.name = test.name,
          .holds = [test](NodeView node) { return !first_failing_data(node, test); },
          .seen =
              [test](NodeView node) {
                const ValueView value = *first_failing_data(node, test);
                return complaint(value.producer() == node ? "output" : "input", value, test);
              }};
}

Constraint on_input(std::size_t position, const ValueTest& test) {
  return on_value(Side::input, position, test);
}

Constraint on_output(std::size_t position, const ValueTest& test) {
  return on_value(Side::output, position, test);
}

Constraint domain(std::vector<std::string> allowed) {
  return {"domain",
          [allowed = std::move(allowed)](NodeView node) {
            return std::ranges::contains(allowed, standard_as_empty(node.op().domain),
                                         standard_as_empty);
          },
          [](NodeView node) { return fmt::format("domain is '{}'", node.op().domain); }};
}

Constraint opset(Range<std::int64_t> allowed) {
  return {"opset", [allowed](NodeView node) { return allowed.contains(node.op().version); },
          [](NodeView node) { return fmt::format("opset is {}", node.op().version); }};
}

Constraint attribute(const std::string& name, AllowedValues allowed) {
  return {"attributes." + name,
          [name, allowed = std::move(allowed)](NodeView node) {
            return with_attribute(node, name, [&](const AttributeValue* value) {
              return is_allowed(value, allowed);
            });
          },
          [name](NodeView node) {
            return with_attribute(node, name, [&](const AttributeValue* value) {
              return name + " is " + (value == nullptr ? "not set" : to_string(*value));
            });
          },
          {name}};
}

Constraint either(const std::vector<Constraints>& alternatives) {
  return {"any_of",
          [alternatives](NodeView node) {
            return std::ranges::any_of(alternatives, [&](const Constraints& all) {
              return first_failed(node, all) == nullptr;
            });
          },
          [alternatives](NodeView node) {
            std::vector<std::string> faults;
            for (const Constraints& all : alternatives) {
              std::string fault = reason_for(node, *first_failed(node, all)).detail;
              if (!std::ranges::contains(faults, fault)) faults.push_back(std::move(fault));
            }
            return fmt::format("no alternative holds: {}", fmt::join(faults, "; "));
          },
          attributes_in(std::views::join(alternatives))};
}

Constraint unless(const Constraints& excluded) {
  const std::string names =
      fmt::to_string(fmt::join(excluded | std::views::transform(&Constraint::name), " and "));
  return {"not", [excluded](NodeView node) { return first_failed(node, excluded) != nullptr; },
          [names](NodeView /*node*/) { return "it is excluded by its " + names; },
          attributes_in(excluded)};
}

}  // namespace constraints
}  // namespace dagcut
