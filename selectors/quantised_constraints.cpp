#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "dagcut/selectors/quantised.hpp"

#include "numbers.hpp"
#include "quantised_units.hpp"

namespace dagcut {
namespace {

using selectors::integers_of;
using Integers = std::vector<std::int64_t>;

ValueView scale_of(NodeView node) { return node.input(1); }
ValueView zero_point_of(NodeView node) { return node.input(2); }

std::int64_t integer_attribute(NodeView node, std::string_view name, std::int64_t fallback) {
  const auto* value = std::get_if<std::int64_t>(node.attribute(name));
  return value != nullptr ? *value : fallback;
}

std::int64_t block_size_of(NodeView node) { return integer_attribute(node, "block_size", 0); }

/// The zero point has the integers' type, and has a known one more often than they do.
ElementType element_of(NodeView node) {
  const ElementType element = integers_of(node).type().element;
  return element != ElementType::unknown ? element : zero_point_of(node).type().element;
}

std::optional<Granularity> granularity_of(NodeView node) {
  if (block_size_of(node) > 0) return Granularity::per_block;
  const Type& scale = scale_of(node).type();
  if (!scale.has_static_shape()) return std::nullopt;
  return selectors::has_one_element(scale) ? Granularity::per_tensor : Granularity::per_channel;
}

/// Counted from the front, if the rank is known.
std::int64_t from_front(NodeView node, std::int64_t axis) {
  const auto& shape = integers_of(node).type().shape;
  return axis < 0 && shape ? axis + std::ssize(*shape) : axis;
}

std::int64_t axis_of(NodeView node) { return from_front(node, integer_attribute(node, "axis", 1)); }

std::optional<std::vector<double>> zero_points_of(NodeView node) {
  const ValueView value = zero_point_of(node);
  auto numbers = value.is_omitted() ? std::vector{0.0} : selectors::numbers_in(value);
  if (numbers && std::ranges::adjacent_find(*numbers, std::not_equal_to{}) == numbers->end()) {
    numbers->resize(1);
  }
  return numbers;
}

std::optional<double> first_not_in(const std::vector<double>& numbers, const Integers& allowed) {
  for (const double number : numbers) {
    const auto is_it = [&](std::int64_t listed) { return static_cast<double>(listed) == number; };
    if (std::ranges::none_of(allowed, is_it)) return number;
  }
  return std::nullopt;
}

/// `seen` says what the quantised value is or has.
Constraint on_integers(std::string name, std::function<bool(NodeView)> holds,
                       std::function<std::string(NodeView)> seen) {
  return {std::move(name), std::move(holds), [seen = std::move(seen)](NodeView node) {
            return fmt::format("'{}' {}", integers_of(node).name(), seen(node));
          }};
}

std::string describe_element(NodeView node) {
  return fmt::format("is {}", name_of(element_of(node)));
}

}  // namespace

std::span<const std::string_view> granularity_names() noexcept {
  static constexpr std::array<std::string_view, 3> names{"per_tensor", "per_channel", "per_block"};
  return names;
}

bool selectors::have_same_scale(NodeView a, NodeView b) {
  const auto same = [&](auto value_of, auto numbers_of) {
    if (value_of(a) == value_of(b)) return true;
    const auto numbers = numbers_of(a);
    return numbers && numbers == numbers_of(b);
  };
  return element_of(a) == element_of(b) && block_size_of(a) == block_size_of(b) &&
         (granularity_of(a) == Granularity::per_tensor || axis_of(a) == axis_of(b)) &&
         same(scale_of, [](NodeView node) { return numbers_in(scale_of(node)); }) &&
         same(zero_point_of, zero_points_of);
}

namespace constraints {

Constraint quantised_types(std::vector<ElementType> allowed) {
  return on_integers(
      "types",
      [allowed = std::move(allowed)](NodeView node) {
        return std::ranges::contains(allowed, element_of(node));
      },
      describe_element);
}

Constraint bits(Integers allowed) {
  return on_integers(
      "bits",
      [allowed = std::move(allowed)](NodeView node) {
        const auto width = bit_width(element_of(node));
        return width && std::ranges::contains(allowed, std::int64_t{*width});
      },
      describe_element);
}

Constraint granularity(std::vector<Granularity> allowed) {
  return on_integers(
      "granularity",
      [allowed = std::move(allowed)](NodeView node) {
        const auto found = granularity_of(node);
        return found && std::ranges::contains(allowed, *found);
      },
      [](NodeView node) {
        const auto found = granularity_of(node);
        return found
                   ? fmt::format("is quantised {}", granularity_names()[std::to_underlying(*found)])
                   : "has a scale of unknown shape";
      });
}

Constraint channel_axis(Integers allowed) {
  return on_integers(
      "axis",
      [allowed = std::move(allowed)](NodeView node) {
        return granularity_of(node) == Granularity::per_tensor ||
               std::ranges::contains(allowed, axis_of(node),
                                     [&](std::int64_t axis) { return from_front(node, axis); });
      },
      [](NodeView node) { return fmt::format("is quantised along axis {}", axis_of(node)); });
}

Constraint block_size(Integers allowed) {
  return on_integers(
      "block_size",
      [allowed = std::move(allowed)](NodeView node) {
        return block_size_of(node) == 0 || std::ranges::contains(allowed, block_size_of(node));
      },
      [](NodeView node) { return fmt::format("has blocks of {}", block_size_of(node)); });
}

Constraint zero_point(const Integers& allowed) {
  return on_integers(
      "zero_point",
      [allowed](NodeView node) {
        const auto numbers = zero_points_of(node);
        return numbers && !first_not_in(*numbers, allowed);
      },
      [allowed](NodeView node) {
        const auto numbers = zero_points_of(node);
        return numbers ? fmt::format("has the zero point {}", *first_not_in(*numbers, allowed))
                       : "has a zero point that is not a stored constant";
      });
}

Constraint constant_scale() {
  return on_integers(
      "constant_scale",
      [](NodeView node) {
        return scale_of(node).is_constant() &&
               (zero_point_of(node).is_omitted() || zero_point_of(node).is_constant());
      },
      [](NodeView /*node*/) { return "has a scale or zero point that is not constant"; });
}

}  // namespace constraints
}  // namespace dagcut
