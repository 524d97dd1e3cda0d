#include "attention.hpp"

#include <array>
#include <bit>
#include <limits>
#include <numbers>

#include <fmt/format.h>
#include <omp.h>

#include "loops.hpp"
#include "primitives.hpp"

namespace dagcut::onednn {
namespace {

/// As many scores as stay in the second-level cache.
constexpr Int most_scores = Int{1} << 16;

/// To about a unit in the last place, for x <= 0 or NaN. Unlike std::exp it is vectorised.
[[gnu::always_inline]] inline float exponential(float x) {
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds n into the low bits.
  constexpr float rounder = 0x1.8p23F;
  constexpr float ln2_high = 0x1.62e4p-1F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  // Far below, the result is 0 all the same, and nothing invalid must happen on the way.
  const float near = x < -80 ? -80 : x;
  const float rounded = near * std::numbers::log2e_v<float> + rounder;
  const float n = rounded - rounder;
  const float r = near - n * ln2_high - n * ln2_low;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
  const auto power = std::bit_cast<float>((std::bit_cast<std::uint32_t>(rounded) + 127) << 23);
  // Zero well before the result is subnormal, which would slow the product that reads it.
  const std::uint32_t kept = x < -70 ? 0 : ~0U;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(series * power) & kept);
}

/// Some rows of one head.
struct Scores {
  float* data;
  Int rows;
  Int columns;
  const float* mask;
  Int mask_pitch;
};

/// Replaces the scores with their softmax, or writes that to `narrow` if it is not null.
/// Each pass takes all rows, so that the processor overlaps their reductions.
[[DAGCUT_FOR_EACH_PROCESSOR]]
void softmax(const Scores& scores, float scale, Bf16* narrow, float* per_row) {
  const Int columns = scores.columns;
  for (Int row = 0; row < scores.rows; ++row) {
    float* x = scores.data + row * columns;
    const float* mask = scores.mask + row * scores.mask_pitch;
    float most = -std::numeric_limits<float>::infinity();
#pragma omp simd reduction(max : most)
    for (Int i = 0; i < columns; ++i) {
      x[i] = x[i] * scale + mask[i];
      most = most > x[i] ? most : x[i];
    }
    per_row[row] = most;
  }
  for (Int row = 0; row < scores.rows; ++row) {
    float* x = scores.data + row * columns;
    const float most = per_row[row];
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Int i = 0; i < columns; ++i) {
      x[i] = exponential(x[i] - most);
      sum += x[i];
    }
    per_row[row] = 1 / sum;
  }
  for (Int row = 0; row < scores.rows; ++row) {
    float* x = scores.data + row * columns;
    const float factor = per_row[row];
    if (narrow == nullptr) {
#pragma omp simd
      for (Int i = 0; i < columns; ++i) x[i] *= factor;
    } else {
      Bf16* to = narrow + row * columns;
#pragma omp simd
      for (Int i = 0; i < columns; ++i) {
        to[i] = (std::bit_cast<std::uint32_t>(x[i] * factor) + 0x8000) >> 16;
      }
    }
  }
}

/// With the elements of each row next to one another.
View with_whole_rows(Builder& builder, const View& x, Element element) {
  const bool whole = x.dims[3] == 1 || x.strides[3] == 1;
  return builder.convert(x, element, whole ? x.strides : row_major(x.dims));
}

/// `rows` rows of any one head.
View matrix(const View& x, Int rows) {
  return {x.buffer, x.element, {rows, x.dims[3]}, {rows == 1 ? x.dims[3] : x.strides[2], 1}};
}

class Attention {
 public:
  /// `operands` are q, k with a row for each key, v, the mask with all columns, and the result.
  Attention(const dnnl::engine& engine, std::array<View, 5> operands, float scale)
      : operands_(std::move(operands)), scale_(scale) {
    const auto& [q, k, v, mask, result] = operands_;
    const Int rows = q.dims[2];
    const Int keys = k.dims[2];
    const Int heads = q.dims[0] * q.dims[1];
    height_ = ceiling(
        rows, std::max(ceiling(rows * keys, most_scores), ceiling(omp_get_max_threads(), heads)));
    blocks_ = ceiling(rows, height_);
    tasks_ = heads * blocks_;
    scores_bytes_ = whole_lines(height_ * keys * sizeof(float));

    for (const Int height : {height_, rows - (blocks_ - 1) * height_}) {
      const View scores{.dims = {height, keys}};
      const View weights{.element = q.element, .dims = scores.dims};
      products_.push_back(lone_product(engine, matrix(q, height),
                                       descriptor(matrix(k, keys).transposed({1, 0})), scores));
      products_.push_back(
          lone_product(engine, weights, descriptor(matrix(v, keys)), matrix(result, height)));
    }
    share_ = whole_lines(
        2 * scores_bytes_ +
        std::ranges::max(products_ | std::views::transform(&Primitive::scratchpad_bytes)) +
        height_ * sizeof(float));
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return share_ * omp_get_max_threads(); }

  void operator()(const Frame& frame) const {
    divide(tasks_, frame, share_, [this](Int first, Int last, const Frame& own) {
      for (Int task = first; task < last; ++task) run(task, own);
    });
  }

 private:
  void run(Int task, const Frame& frame) const {
    const auto& [q, k, v, mask, result] = operands_;
    const auto [head, block] = std::div(task, blocks_);
    const Int row = block * height_;
    const auto at = [&](const View& x, void* data, Int first_row) -> void* {
      const std::array index{head / q.dims[1], head % q.dims[1], first_row};
      Int offset = 0;
      for (Int axis = 0; axis < 3; ++axis) offset += index[axis] * x.broadcast_stride(axis);
      return static_cast<std::byte*>(data) + offset * width_of(x.element);
    };
    auto* const workspace = static_cast<std::byte*>(frame.workspace);
    void* const scores = workspace;
    void* const narrow = q.element == Element::bf16 ? workspace + scores_bytes_ : nullptr;
    void* const spare = workspace + 2 * scores_bytes_;
    const Primitive* products = &products_[block + 1 < blocks_ ? 0 : 2];

    products[0].run(frame.stream,
                    std::array{at(q, frame.inputs[0], row), at(k, frame.inputs[1], 0), scores},
                    spare);
    softmax({static_cast<float*>(scores), std::min(height_, q.dims[2] - row), k.dims[2],
             static_cast<float*>(at(mask, frame.inputs[3], row)), mask.broadcast_stride(2)},
            scale_, static_cast<Bf16*>(narrow), static_cast<float*>(spare));
    products[1].run(frame.stream,
                    std::array{narrow != nullptr ? narrow : scores, at(v, frame.inputs[2], 0),
                               at(result, frame.output, row)},
                    spare);
  }

  std::array<View, 5> operands_;
  float scale_;
  /// Each head is cut into `blocks_` tasks of `height_` rows, but the last may have fewer.
  Int height_;
  Int blocks_;
  Int tasks_;
  std::size_t scores_bytes_;
  std::size_t share_;
  /// The two of a full block, then those of the last.
  std::vector<Primitive> products_;
};

}  // namespace

View attend(Builder& builder, const View& q, const View& k, const View& v, float scale,
            const std::optional<View>& mask) {
  const Element element = builder.precision();
  const View zeros = builder.filled({k.dims[3]}, 0);
  View addend = mask.value_or(zeros).of_rank(4);
  if (addend.dims[3] != k.dims[3])
    addend = builder.settle(builder.binary(Kind::Add, addend, zeros));

  // Laid out like q, so that joining the heads again needs no copy either.
  const View queries = with_whole_rows(builder, q, element);
  const Dims dims{q.dims[0], q.dims[1], q.dims[2], v.dims[3]};
  const bool heads_inside = queries.strides[1] < queries.strides[2];
  View result{.element = element,
              .dims = dims,
              .strides = heads_inside ? dense_strides(dims, {0, 2, 1, 3}) : row_major(dims)};
  const std::array operands{queries, with_whole_rows(builder, k.transposed({0, 1, 3, 2}), element),
                            with_whole_rows(builder, v, element),
                            with_whole_rows(builder, addend, Element::f32), result};

  const Attention attention(builder.program().engine(), operands, scale);
  const Op op{
      Kind::Wildcard, {operands.begin(), operands.end() - 1}, result, {{Key::scales, scale}}};
  result.buffer = builder.program().add(
      {buffers_of(op.inputs), result.bytes(), attention.workspace_bytes(), {}, attention},
      "attention " + describe({op}));
  return result;
}

}  // namespace dagcut::onednn
