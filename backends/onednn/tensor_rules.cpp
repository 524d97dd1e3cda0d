#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rules.hpp"

namespace dagcut::onednn {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// What a tensor of the same shape, layout and type looks like before it has a buffer.
View like(View x) {
  x.buffer = none<BufferId>;
  return x;
}

// Reductions

float of_nothing(Kind kind) {
  if (kind == Kind::ReduceMean) return std::numeric_limits<float>::quiet_NaN();
  if (kind == Kind::ReduceMax) return -infinity;
  if (kind == Kind::ReduceMin) return infinity;
  return kind == Kind::ReduceProd ? 1 : 0;
}

/// oneDNN's would start from the largest finite number, and drop NaN.
BufferId add_row_extremes(Program& program, Kind kind, const View& table) {
  const auto run = [kind, rows = table.dims[0], columns = table.dims[1]](const Frame& frame) {
#pragma omp parallel for
    for (Int i = 0; i < rows; ++i) {
      const std::span row(static_cast<const float*>(frame.inputs[0]) + i * columns, columns);
      static_cast<float*>(frame.output)[i] = kind == Kind::ReduceMax
                                                 ? std::ranges::fold_left(row, -infinity, larger)
                                                 : std::ranges::fold_left(row, infinity, smaller);
    }
  };
  return program.add(
      {.inputs = {table.buffer}, .output_bytes = table.dims[0] * sizeof(float), .run = run},
      describe({{kind, {table}}}));
}

/// The `axes` ascend, and stay with size 1.
View reduce(Builder& builder, Kind kind, const View& x, const Dims& axes) {
  Dims dims = x.dims;
  for (const Int axis : axes) dims[axis] = 1;
  if (x.count() == 0) return builder.filled(dims, of_nothing(kind));
  if (product(dims) == x.count()) return x;
  if (kind == Kind::ReduceMean && x.rank() > 2 && axes == axes_between(2, x.rank()) &&
      x.lies_as(channels_last(x.dims))) {
    return pool_globally(builder, Kind::AvgPool, x);
  }

  // oneDNN is fast only along the innermost axis.
  Dims order = axes_between(0, x.rank());
  std::erase_if(order, [&](Int axis) { return std::ranges::contains(axes, axis); });
  order.append_range(axes);
  const View moved = x.transposed(order);
  const Int rows = product(dims);
  const View table{builder.convert(moved, Element::f32, row_major(moved.dims)).buffer,
                   Element::f32,
                   {rows, x.count() / rows}};
  if (kind == Kind::ReduceMax || kind == Kind::ReduceMin) {
    return {add_row_extremes(builder.program(), kind, table), Element::f32, dims};
  }
  const View column = builder.compute(
      {kind, {table}, {.dims = {rows, 1}}, {{Key::axes, Dims{1}}, {Key::keep_dims, true}}});
  return builder.reshape(column, dims);
}

/// after(reduce(before(x))).
Rule reduction(Kind kind, std::optional<Kind> before = {}, std::optional<Kind> after = {}) {
  const auto lower = [=](Site& site) -> Term {
    Builder& builder = site.builder;
    const View x = before ? builder.settle(builder.unary(*before, site.term(0))) : site.view(0);
    Dims axes = site.has_input(1) ? integers_in(*site.graph, site.inputs[1]).value()
                                  : site.integers("axes");
    if (axes.empty() && site.integer("noop_with_empty_axes") == 0) axes = axes_between(0, x.rank());
    for (Int& axis : axes) axis = Site::axis_in(axis, x.rank());
    std::ranges::sort(axes);
    axes.erase(std::ranges::unique(axes).begin(), axes.end());
    const View result = builder.reshape(reduce(builder, kind, x, axes), site.result_dims());
    return after ? builder.unary(*after, result) : result;
  };
  return {"fI", lower};
}

/// `x` as a matrix whose columns are its axes from `axis` on.
View as_rows(Builder& builder, const View& x, Int axis) {
  const std::span dims(x.dims);
  const View rows = builder.reshape(x, {product(dims.first(axis)), product(dims.subspan(axis))});
  return builder.convert(rows, rows.element, row_major(rows.dims));
}

Rule softmax(Kind kind) {
  return {.lower = [=](Site& site) -> Term {
    Builder& builder = site.builder;
    View x = site.view(0);
    Int axis = Site::axis_in(site.integer("axis"), x.rank());
    if (site.opset < 13) {
      x = as_rows(builder, x, axis);
      axis = 1;
    }
    // As it lies in memory, in three axes.
    const Int inner = x.dims[axis] == 1 || x.count() == 0 ? 1 : x.strides[axis];
    const Dims dims{x.count() / std::max<Int>(x.dims[axis] * inner, 1), x.dims[axis], inner};
    const View block{x.buffer, x.element, dims};
    View result = builder.compute({kind, {block}, like(block), {{Key::axis, Int{1}}}});
    if (builder.must_keep_nan(block)) {
      // Zero, unless the largest is not finite. Then the whole row is NaN.
      const View most = reduce(builder, Kind::ReduceMax, block, {1});
      const Term zero = builder.binary(Kind::Subtract, most, most);
      result = builder.settle(builder.binary(Kind::Add, result, zero));
    }
    x.buffer = builder.convert(result, block.element, block.strides).buffer;
    return builder.reshape(x, site.result_dims());
  }};
}

// Normalisations

/// A vector as one element for each channel of a tensor of `rank`.
View per_channel(Builder& builder, const View& vector, Int rank) {
  Dims dims(std::max<Int>(rank - 1, 1), 1);
  dims[0] = vector.count();
  return builder.reshape(vector, dims);
}

View inverse_deviation(Builder& builder, const View& variance, float epsilon) {
  const Term deviation =
      builder.unary(Kind::Sqrt, builder.binary(Kind::Add, variance, builder.scalar(epsilon)));
  return builder.settle(builder.binary(Kind::Divide, builder.scalar(1), deviation));
}

Refusal check_batch_norm(const Call& call) {
  if (call.integer("training_mode") != 0) return refusal("training", "it is in training mode");
  if (call.integer("spatial", 1) != 1) return refusal("spatial", "spatial is not 1");
  return std::nullopt;
}

/// As x * scale + shift, both of which fold into a convolution before it.
Term batch_norm(Site& site) {
  Builder& builder = site.builder;
  const View scale = builder.settle(
      builder.binary(Kind::Multiply, site.term(1),
                     inverse_deviation(builder, site.view(4), site.real("epsilon"))));
  const View shift = builder.settle(builder.binary(
      Kind::Subtract, site.term(2), builder.binary(Kind::Multiply, site.term(3), scale)));
  const Int rank = site.terms[0].view.rank();
  return builder.binary(
      Kind::Add, builder.binary(Kind::Multiply, site.term(0), per_channel(builder, scale, rank)),
      per_channel(builder, shift, rank));
}

/// Gives each row mean 0 and variance 1, then applies a scale and a shift if `affine` has them.
View normalise_rows(Builder& builder, const View& rows, float epsilon,
                    const std::vector<View>& affine = {}) {
  Op op{Kind::LayerNorm,
        {rows},
        like(rows),
        {{Key::keep_stats, false},
         {Key::use_affine, !affine.empty()},
         {Key::begin_norm_axis, Int{-1}},
         {Key::epsilon, epsilon}}};
  for (const View& term : affine) {
    op.inputs.push_back(builder.convert(builder.reshape(term, {rows.dims[1]}), Element::f32));
  }
  return builder.compute(std::move(op));
}

Refusal check_stash_type(const Call& call) {
  if (call.integer("stash_type", 1) == 1) return std::nullopt;
  return refusal("stash_type", "its statistics are not float32");
}

Term layer_norm(Site& site) {
  Builder& builder = site.builder;
  const View x = site.view(0);
  const Int axis = Site::axis_in(site.integer("axis"), x.rank());
  const float epsilon = site.real("epsilon");
  if (site.has_output(1) || site.has_output(2)) {
    const Dims axes = axes_between(axis, x.rank());
    const View mean = reduce(builder, Kind::ReduceMean, x, axes);
    const View squares =
        builder.settle(builder.unary(Kind::Square, builder.binary(Kind::Subtract, x, mean)));
    const View variance = reduce(builder, Kind::ReduceMean, squares, axes);
    site.further_results = {mean, inverse_deviation(builder, variance, epsilon)};
  }

  const View rows = as_rows(builder, x, axis);
  const View scale = site.has_input(1) ? site.view(1) : builder.scalar(1);
  const View shift = site.has_input(2) ? site.view(2) : builder.filled(scale.dims, 0);
  Dims row = x.dims;
  std::fill_n(row.begin(), axis, 1);
  if (scale.of_rank(x.rank()).dims == row && shift.of_rank(x.rank()).dims == row) {
    return builder.reshape(normalise_rows(builder, rows, epsilon, {scale, shift}), x.dims);
  }
  const View plain = builder.reshape(normalise_rows(builder, rows, epsilon), x.dims);
  return builder.binary(Kind::Add, builder.binary(Kind::Multiply, plain, scale), shift);
}

/// Instance normalisation has a group for each channel.
Term group_norm(Site& site) {
  Builder& builder = site.builder;
  const View x = site.view(0);
  if (x.count() == 0) return x;
  const Int groups = site.integer("num_groups", x.dims.at(1));
  if (groups < 1 || x.dims[1] % groups != 0) {
    throw Error(fmt::format("{} channels do not make {} groups", x.dims[1], groups));
  }
  const Int count = x.dims[0] * groups;
  const View rows = as_rows(builder, builder.reshape(x, {count, x.count() / count}), 1);
  const View plain = builder.reshape(normalise_rows(builder, rows, site.real("epsilon")), x.dims);
  return builder.binary(
      Kind::Add,
      builder.binary(Kind::Multiply, plain, per_channel(builder, site.view(1), x.rank())),
      per_channel(builder, site.view(2), x.rank()));
}

// Changes of shape

Rule reshaping(std::string_view inputs, Refusal (*check)(const Call&) = nullptr) {
  const auto lower = [](Site& site) -> Term {
    if (site.terms[0].view.dims == site.result_dims()) return site.term(0);
    return site.builder.reshape(site.view(0), site.result_dims());
  };
  return {.inputs = inputs, .lower = lower, .check = check, .is_view = true};
}

Refusal check_dropout(const Call& call) {
  if (!call.has_input(2) || integers_in(*call.graph, call.inputs[2]) == Dims{0})
    return std::nullopt;
  return refusal("training", "it may be in training mode");
}

Term transpose(Site& site) {
  const View x = site.view(0);
  const Dims all = axes_between(0, x.rank());
  const Dims axes = site.integers("perm", {all.rbegin(), all.rend()});
  if (!std::ranges::is_permutation(axes, all)) {
    throw Error(fmt::format("{} is no order of {} axes", axes, x.rank()));
  }
  return x.transposed(axes);
}

/// In the layout and the element type of the first of `parts`.
View join(Builder& builder, std::span<const View> parts, Int axis) {
  if (parts.size() == 1) return parts[0];
  const Dims order = parts[0].order();
  Op op{.kind = Kind::Concat, .result = like(parts[0]), .settings = {{Key::axis, axis}}};
  op.result.dims[axis] = 0;
  for (const View& part : parts) {
    op.inputs.push_back(builder.convert(part, op.result.element, dense_strides(part.dims, order)));
    op.result.dims[axis] += part.dims[axis];
  }
  op.result.strides = dense_strides(op.result.dims, order);
  return builder.compute(std::move(op));
}

Term concat(Site& site) {
  const Dims dims = site.result_dims();
  const Int axis = Site::axis_in(site.integer("axis"), std::ssize(dims));
  std::vector<View> parts;
  for (std::size_t i = 0; i < site.terms.size(); ++i) {
    if (site.view(i).count() > 0) parts.push_back(site.view(i));
  }
  if (parts.empty()) return site.builder.filled(dims, 0);

  constexpr Int most_inputs = 64;  // The limit of oneDNN's Concat.
  while (parts.size() > 1) {
    std::vector<View> joined;
    for (const auto some : parts | std::views::chunk(most_inputs)) {
      joined.push_back(join(site.builder, some, axis));
    }
    parts = std::move(joined);
  }
  return parts[0];
}

}  // namespace

Rules tensor_rules() {
  return {
      {"ReduceL1", reduction(Kind::ReduceSum, Kind::Abs)},
      {"ReduceL2", reduction(Kind::ReduceSum, Kind::Square, Kind::Sqrt)},
      {"ReduceLogSum", reduction(Kind::ReduceSum, {}, Kind::Log)},
      {"ReduceMax", reduction(Kind::ReduceMax)},
      {"ReduceMean", reduction(Kind::ReduceMean)},
      {"ReduceMin", reduction(Kind::ReduceMin)},
      {"ReduceProd", reduction(Kind::ReduceProd)},
      {"ReduceSum", reduction(Kind::ReduceSum)},
      {"ReduceSumSquare", reduction(Kind::ReduceSum, Kind::Square)},
      {"Softmax", softmax(Kind::SoftMax)},
      {"LogSoftmax", softmax(Kind::LogSoftmax)},

      {"BatchNormalization", {"fffff", batch_norm, check_batch_norm}},
      {"GroupNormalization", {"fff", group_norm, check_stash_type, 21}},
      {"InstanceNormalization", {"fff", group_norm}},
      {"LayerNormalization",
       {.inputs = "ffF", .lower = layer_norm, .check = check_stash_type, .outputs = 3}},

      {"Concat", {"f", concat}},
      {"Transpose", {"f", transpose}},
      {"Dropout", reshaping("f-", check_dropout)},
      {"Flatten", reshaping("f")},
      {"Identity", reshaping("f")},
      {"Reshape", reshaping("fi")},
      {"Squeeze", reshaping("fI")},
      {"Unsqueeze", reshaping("fI")},
  };
}

}  // namespace dagcut::onednn
