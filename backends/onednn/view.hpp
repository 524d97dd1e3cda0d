#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include <oneapi/dnnl/dnnl_graph.hpp>

#include "dagcut/support/array.hpp"

namespace dagcut::onednn {

using Int = std::int64_t;
/// Sizes, strides in elements, or axes.
using Dims = std::vector<Int>;
using Element = dnnl::graph::logical_tensor::data_type;

enum class BufferId : std::uint32_t {};

/// In bytes.
[[nodiscard]] constexpr Int width_of(Element element) noexcept {
  if (element == Element::boolean) return 1;
  return element == Element::bf16 ? 2 : 4;
}

[[nodiscard]] inline Int product(std::span<const Int> dims) {
  return std::ranges::fold_left(dims, Int{1}, std::multiplies{});
}

/// The axes from `first` up to `last`.
[[nodiscard]] inline Dims axes_between(Int first, Int last) {
  return {std::from_range, std::views::iota(first, last)};
}

[[nodiscard]] inline Dims permuted(const Dims& dims, const Dims& axes) {
  return {std::from_range, axes | std::views::transform([&](Int axis) { return dims.at(axis); })};
}

/// The strides without gaps that nest the axes in `order`, outermost first.
[[nodiscard]] inline Dims dense_strides(const Dims& dims, const Dims& order) {
  Dims strides(dims.size());
  Int stride = 1;
  for (const Int axis : order | std::views::reverse) {
    strides[axis] = stride;
    stride *= dims[axis];
  }
  return strides;
}

[[nodiscard]] inline Dims row_major(const Dims& dims) {
  return dense_strides(dims, axes_between(0, std::ssize(dims)));
}

/// For a batch, channels and at least one more axis.
[[nodiscard]] inline Dims channels_last(const Dims& dims) {
  Dims order = axes_between(0, std::ssize(dims));
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense_strides(dims, order);
}

/// A whole buffer, read as a tensor. Its axes may nest in any order, so a transpose moves no data.
struct View {
  BufferId buffer = none<BufferId>;
  Element element = Element::f32;
  Dims dims{};
  Dims strides = row_major(dims);

  [[nodiscard]] Int rank() const noexcept { return std::ssize(dims); }
  [[nodiscard]] Int count() const { return product(dims); }
  [[nodiscard]] std::size_t bytes() const { return count() * width_of(element); }
  [[nodiscard]] Int broadcast_stride(Int axis) const { return dims[axis] == 1 ? 0 : strides[axis]; }

  /// Its axes, outermost first.
  [[nodiscard]] Dims order() const {
    Dims axes = axes_between(0, rank());
    std::ranges::stable_sort(axes, std::greater{}, [&](Int axis) {
      return std::pair(strides[axis], dims[axis] != 1 || axis == 0);
    });
    return axes;
  }

  /// Whether `other` strides find every element in the same place.
  [[nodiscard]] bool lies_as(const Dims& other) const {
    return std::ranges::all_of(std::views::iota(Int{0}, rank()), [&](Int axis) {
      return dims[axis] == 1 || strides[axis] == other[axis];
    });
  }

  [[nodiscard]] View transposed(const Dims& axes) const {
    return {buffer, element, permuted(dims, axes), permuted(strides, axes)};
  }

  /// With axes of size 1 in front, as broadcasting adds them.
  [[nodiscard]] View of_rank(Int wanted) const {
    View wider = *this;
    wider.dims.insert(wider.dims.begin(), std::max(wanted - rank(), Int{0}), 1);
    wider.strides.insert(wider.strides.begin(), wider.dims.size() - dims.size(), count());
    return wider;
  }

  /// Nothing if that would join axes that are not nested in order. `wanted` has the same count.
  [[nodiscard]] std::optional<View> reshaped(const Dims& wanted) const {
    View result{buffer, element, wanted};
    if (count() == 0) return result;
    Int unread = rank();
    Int stride = 1;
    Int run = 1;  // What is left of the evenly spaced elements that start at `stride`.
    for (Int axis = result.rank() - 1; axis >= 0; --axis) {
      while (run % wanted[axis] != 0) {
        if (dims[--unread] == 1) continue;
        if (run == 1) stride = strides[unread];
        if (strides[unread] != stride * run) return std::nullopt;
        run *= dims[unread];
      }
      result.strides[axis] = stride;
      stride *= wanted[axis];
      run /= wanted[axis];
    }
    return result;
  }
};

[[nodiscard]] inline std::vector<BufferId> buffers_of(std::span<const View> views) {
  return {std::from_range, views | std::views::transform(&View::buffer)};
}

}  // namespace dagcut::onednn
