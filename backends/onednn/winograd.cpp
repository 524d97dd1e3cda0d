#include "winograd.hpp"

#include <array>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include "loops.hpp"
#include "primitives.hpp"

namespace dagcut::onednn {
namespace {

/// A tile is 2x2 outputs, and reads 4x4 inputs, which become as many points.
constexpr Int points = 16;
/// One task is this many tiles at most, by this many features. Its data then stays in the cache.
constexpr Int most_tiles = 56;
constexpr Int features_per_task = 64;
/// With fewer tiles or channels the larger weights and the transforms cost more than is saved.
constexpr Int least_tiles = 32;
constexpr Int least_channels = 64;

constexpr Int lanes = 16;
using Floats [[gnu::vector_size(4 * lanes)]] = float;
using Words [[gnu::vector_size(4 * lanes)]] = std::uint32_t;
using Halves [[gnu::vector_size(2 * lanes)]] = std::uint16_t;

[[gnu::always_inline]] inline void load(Floats& to, const float* from) {
  std::memcpy(&to, from, sizeof to);
}

[[gnu::always_inline]] inline void load(Floats& to, const Bf16* from) {
  Halves halves;
  std::memcpy(&halves, from, sizeof halves);
  to = reinterpret_cast<Floats>(__builtin_convertvector(halves, Words) << 16);
}

[[gnu::always_inline]] inline void store(float* to, const Floats& from) {
  std::memcpy(to, &from, sizeof from);
}

/// Rounds to the nearest, ties to even. Sums of bf16 numbers often are ties.
[[gnu::always_inline]] inline void store(Bf16* to, const Floats& from) {
  const auto bits = reinterpret_cast<Words>(from);
  const auto halves = __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, Halves);
  std::memcpy(to, &halves, sizeof halves);
}

/// How the result of a convolution is cut into tiles, and those into equal blocks.
struct Tiling {
  explicit Tiling(const Chain& chain)
      : source(chain[0].inputs[0]),
        result(chain[0].result),
        pads(chain[0].setting<Dims>(Key::pads_begin)),
        rectifies(chain.size() > 1) {}

  /// The image, and the row and column of the first output.
  [[nodiscard]] std::array<Int, 3> corner(Int tile) const {
    return {tile / (down * across), tile / across % down * 2, tile % across * 2};
  }

  View source;
  View result;
  Dims pads;
  bool rectifies;
  Int channels = source.dims[1];
  Int down = ceiling(result.dims[2], 2);
  Int across = ceiling(result.dims[3], 2);
  Int tiles = result.dims[0] * down * across;
  Int blocks = ceiling(tiles, most_tiles);
  Int block_size = ceiling(tiles, blocks);
  Int feature_groups = result.dims[1] / features_per_task;
  /// Stands for each pixel outside the image.
  std::vector<float> zeros = std::vector<float>(channels);
};

/// Where a pixel starts, or -1 if it is outside.
Int offset_of(const View& images, Int image, Int row, Int column) {
  if (image >= images.dims[0] || row < 0 || row >= images.dims[2] || column < 0 ||
      column >= images.dims[3]) {
    return -1;
  }
  return ((image * images.dims[2] + row) * images.dims[3] + column) * images.dims[1];
}

[[gnu::always_inline]] inline void spread(Floats& a, Floats& b, Floats& c, Floats& d) {
  a -= c;
  d = b - d;
  const Floats sum = b + c;
  c -= b;
  b = sum;
}

/// Leaves the results in `a` and `b`.
[[gnu::always_inline]] inline void gather(Floats& a, Floats& b, const Floats& c, const Floats& d) {
  a += b + c;
  b -= c + d;
}

/// Fills `to`, which is [point][tile][channel].
template <class Number>
[[gnu::always_inline]] inline void spread_as(const Tiling& tiling, Int block, const Number* source,
                                             Number* to) {
  const Int channels = tiling.channels;
  const Int pitch = tiling.block_size * channels;
  for (Int tile = 0; tile < tiling.block_size; ++tile, to += channels) {
    const auto [image, row, column] = tiling.corner(block * tiling.block_size + tile);
    std::array<const Number*, points> pixels{};
    for (Int i = 0; i < points; ++i) {
      const Int offset = offset_of(tiling.source, image, row + i / 4 - tiling.pads[0],
                                   column + i % 4 - tiling.pads[1]);
      pixels[i] =
          offset < 0 ? reinterpret_cast<const Number*>(tiling.zeros.data()) : source + offset;
    }
    for (Int channel = 0; channel < channels; channel += lanes) {
      Floats x[points];
#pragma GCC unroll 16
      for (Int i = 0; i < points; ++i) load(x[i], pixels[i] + channel);
#pragma GCC unroll 4
      for (Int i = 0; i < 4; ++i) spread(x[i], x[i + 4], x[i + 8], x[i + 12]);
#pragma GCC unroll 4
      for (Int i = 0; i < points; i += 4) spread(x[i], x[i + 1], x[i + 2], x[i + 3]);
#pragma GCC unroll 16
      for (Int i = 0; i < points; ++i) store(to + i * pitch + channel, x[i]);
    }
  }
}

/// Reads `from`, which is [point][tile][feature]. The other two start at the task's first feature.
template <class Number>
[[gnu::always_inline]] inline void gather_as(const Tiling& tiling, Int block, const float* from,
                                             const float* bias, Number* result) {
  const Int pitch = tiling.block_size * features_per_task;
  const std::uint32_t rectifies = tiling.rectifies ? 1 : 0;
  for (Int tile = 0; tile < tiling.block_size; ++tile, from += features_per_task) {
    const auto [image, row, column] = tiling.corner(block * tiling.block_size + tile);
    std::array<Int, 4> offsets{};
    for (Int i = 0; i < 4; ++i)
      offsets[i] = offset_of(tiling.result, image, row + i / 2, column + i % 2);
    for (Int feature = 0; feature < features_per_task; feature += lanes) {
      Floats x[points];
      Floats shift;
      load(shift, bias + feature);
#pragma GCC unroll 16
      for (Int i = 0; i < points; ++i) load(x[i], from + i * pitch + feature);
#pragma GCC unroll 4
      for (Int i = 0; i < 4; ++i) gather(x[i], x[i + 4], x[i + 8], x[i + 12]);
      gather(x[0], x[1], x[2], x[3]);
      gather(x[4], x[5], x[6], x[7]);
#pragma GCC unroll 4
      for (Int i = 0; i < 4; ++i) {
        // By its sign bit, as GCC would compare these vectors one lane at a time.
        auto y = reinterpret_cast<Words>(x[i / 2 * 4 + i % 2] + shift);
        y &= (y >> 31 & rectifies) - 1;
        if (offsets[i] >= 0) store(result + offsets[i] + feature, reinterpret_cast<Floats>(y));
      }
    }
  }
}

[[DAGCUT_FOR_EACH_PROCESSOR]]
void spread_block(const Tiling& tiling, Int block, const void* source, void* to) {
  if (tiling.source.element == Element::bf16) {
    spread_as(tiling, block, static_cast<const Bf16*>(source), static_cast<Bf16*>(to));
  } else {
    spread_as(tiling, block, static_cast<const float*>(source), static_cast<float*>(to));
  }
}

[[DAGCUT_FOR_EACH_PROCESSOR]]
void gather_block(const Tiling& tiling, Int block, Int group, const void* products,
                  const void* bias, void* result) {
  const Int first = group * features_per_task;
  const auto* from = static_cast<const float*>(products);
  const float* shifts = static_cast<const float*>(bias) + first;
  if (tiling.result.element == Element::bf16) {
    gather_as(tiling, block, from, shifts, static_cast<Bf16*>(result) + first);
  } else {
    gather_as(tiling, block, from, shifts, static_cast<float*>(result) + first);
  }
}

/// The weights of one group of features as [point][channel][feature], though not in that order.
View add_spread_weights(Program& program, const View& weights, Int group) {
  const Int channels = weights.dims[1];
  View result{.dims = {features_per_task, channels, points}};
  const auto run = [=, strides = weights.strides](const Frame& frame) {
    const auto widen = [](float a, float b, float c) {
      return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c};
    };
#pragma omp parallel for
    for (Int pair = 0; pair < features_per_task * channels; ++pair) {
      const float* taps = static_cast<const float*>(frame.inputs[0]) +
                          (group * features_per_task + pair / channels) * strides[0] +
                          pair % channels * strides[1];
      const auto column = [&](Int i) {
        const float* top = taps + i * strides[3];
        return widen(top[0], top[strides[2]], top[2 * strides[2]]);
      };
      float* to = static_cast<float*>(frame.output) + pair * points;
      for (const auto [a, b, c] : std::views::zip(column(0), column(1), column(2))) {
        to = std::ranges::copy(widen(a, b, c), to).out;
      }
    }
  };
  result.buffer =
      program.add({.inputs = {weights.buffer}, .output_bytes = result.bytes(), .run = run},
                  fmt::format("winograd {} {} {}", weights.dims, weights.strides, group));
  return result.transposed({2, 1, 0});
}

bool fits(const Chain& chain) {
  const Op& op = chain[0];
  const Dims& weights = op.inputs[1].dims;
  const Dims ones{1, 1};
  return op.kind == Kind::Convolution && op.setting<Int>(Key::groups) == 1 &&
         op.setting<Dims>(Key::strides) == ones && op.setting<Dims>(Key::dilations) == ones &&
         weights == Dims{op.result.dims[1], op.inputs[0].dims[1], 3, 3} &&
         weights[0] % features_per_task == 0 && weights[1] % lanes == 0 &&
         (chain.size() == 1 || (chain.size() == 2 && chain[1].kind == Kind::ReLU));
}

bool pays(const Tiling& tiling) {
  // With AMX the products are so cheap that the transforms would take longer.
  if (tiling.source.element == Element::bf16 && has_instructions(dnnl::cpu_isa::avx512_core_amx)) {
    return false;
  }
  // Odd sizes and idle threads may waste a third of the work.
  const Int threads = omp_get_max_threads();
  const Int rounds = ceiling(tiling.blocks * tiling.feature_groups, threads);
  const Int capacity = rounds * threads * tiling.block_size * 4 * features_per_task;
  return tiling.tiles >= least_tiles && tiling.channels >= least_channels &&
         3 * tiling.result.count() >= 2 * capacity;
}

}  // namespace

std::optional<BufferId> add_winograd(Program& program, const Chain& chain) {
  if (!fits(chain)) return std::nullopt;
  const Tiling tiling(chain);
  if (!pays(tiling)) return std::nullopt;

  const Element element = tiling.source.element;
  const View spread{.element = element, .dims = {points, tiling.block_size, tiling.channels}};
  const View products{.dims = {points, tiling.block_size, features_per_task}};
  const Primitive multiply =
      lone_product(program.engine(), spread,
                   any_layout({points, tiling.channels, features_per_task}, element), products);

  const std::vector<View>& inputs = chain[0].inputs;
  const std::size_t share =
      whole_lines(spread.bytes() + products.bytes() + multiply.scratchpad_bytes());
  Step step{.inputs = {inputs[0].buffer, inputs.at(2).buffer},
            .output_bytes = tiling.result.bytes(),
            .workspace_bytes = share * omp_get_max_threads()};
  for (Int group = 0; group < tiling.feature_groups; ++group) {
    step.inputs.push_back(
        add_packing(program, add_spread_weights(program, inputs[1], group), multiply.layout(1)));
  }
  step.run = [=](const Frame& frame) {
    divide(tiling.blocks * tiling.feature_groups, frame, share,
           [&](Int first, Int last, const Frame& own) {
             auto* const points_in = static_cast<std::byte*>(own.workspace);
             std::byte* const points_out = points_in + spread.bytes();
             for (Int task = first; task < last; ++task) {
               const auto [block, group] = std::div(task, tiling.feature_groups);
               if (task == first || group == 0)
                 spread_block(tiling, block, own.inputs[0], points_in);
               multiply.run(own.stream,
                            std::array<void*, 3>{points_in, own.inputs[2 + group], points_out},
                            points_out + products.bytes());
               gather_block(tiling, block, group, points_out, own.inputs[1], own.output);
             }
           });
  };
  return program.add(std::move(step), "winograd " + describe(chain));
}

}  // namespace dagcut::onednn
