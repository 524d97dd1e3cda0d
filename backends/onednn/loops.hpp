#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>

#include "chain.hpp"

// For the few loops that are not oneDNN's.

/// An attribute that compiles a function for each width of vector, and picks one when it is loaded.
#ifdef __x86_64__
#define DAGCUT_FOR_EACH_PROCESSOR gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")
#else
#define DAGCUT_FOR_EACH_PROCESSOR
#endif

namespace dagcut::onednn {

/// The upper half of a float.
using Bf16 = std::uint16_t;

[[nodiscard]] constexpr Int ceiling(Int dividend, Int divisor) noexcept {
  return (dividend + divisor - 1) / divisor;
}

// These keep NaN.
inline constexpr auto larger = [](float a, float b) { return a > b || std::isnan(a) ? a : b; };
inline constexpr auto smaller = [](float a, float b) { return a < b || std::isnan(a) ? a : b; };
inline constexpr auto clamped = [](float x, float least, float most) {
  return smaller(larger(x, least), most);
};

/// A function of up to three numbers, for each element of one row.
struct RowFunction {
  static constexpr std::size_t most_inputs = 3;

  template <class T>
  using Each = std::array<T, most_inputs>;

  /// `function` is a lambda without captures, whose parameters are `Inputs`.
  template <class... Inputs, class Function>
  [[nodiscard]] static RowFunction of(std::string_view name, Function /*function*/) {
    return {name, [](Each<const void*> inputs, Each<Int> strides, std::span<float> row) {
              [&]<std::size_t... Is>(std::index_sequence<Is...>) {
                for (Int at = 0; at < std::ssize(row); ++at) {
                  row[at] = Function{}(static_cast<const Inputs*>(inputs[Is])[at * strides[Is]]...);
                }
              }(std::index_sequence_for<Inputs...>{});
            }};
  }

  std::string_view name;
  void (*fill)(Each<const void*> inputs, Each<Int> strides, std::span<float> row);
};

}  // namespace dagcut::onednn
