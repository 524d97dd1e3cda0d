#include "builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "primitives.hpp"
#include "special_values.hpp"
#include "winograd.hpp"

namespace dagcut::onednn {
namespace {

/// Fewer than oneDNN fuses, and more than real networks have.
constexpr std::size_t longest_chain = 8;

bool can_grow(const Term& x) { return x.channel && x.chain.size() < longest_chain; }

/// Whether `operand` has one element, or one for each channel of `x`.
bool is_per_channel(const View& operand, const Term& x) {
  return operand.rank() <= x.view.rank() &&
         operand.count() == operand.of_rank(x.view.rank()).dims[*x.channel] &&
         (operand.count() == 1 || operand.count() == x.view.dims[*x.channel]);
}

/// The same elements as `operand`, all along one axis of `rank`.
View along(const View& operand, Int axis, Int rank) {
  Dims dims(rank, 1);
  dims[axis] = operand.count();
  return {operand.buffer, operand.element, dims};
}

/// `views`, which broadcast to `result`, in its order and in as few axes as possible. Their strides
/// are 0 where they broadcast.
std::vector<View> in_fewest_axes(const View& result, const std::vector<View>& views) {
  std::vector<View> simple;
  simple.reserve(views.size());
  for (const View& x : views) simple.push_back({x.buffer, x.element});
  for (const Int axis : result.order()) {
    const Int size = result.dims[axis];
    if (size == 1) continue;
    const auto stride_in = [&](const View& x) {
      return x.of_rank(result.rank()).broadcast_stride(axis);
    };
    const auto continues = [&](const View& x, const View& so_far) {
      return so_far.rank() > 0 && so_far.strides.back() == stride_in(x) * size;
    };
    const bool joins = std::ranges::equal(views, simple, continues);
    for (auto [x, so_far] : std::views::zip(views, simple)) {
      if (!joins) {
        so_far.dims.push_back(1);
        so_far.strides.push_back(0);
      }
      so_far.dims.back() *= size;
      so_far.strides.back() = stride_in(x);
    }
  }
  for (View& x : simple) x = x.of_rank(1);
  return simple;
}

/// A result without a buffer, with the layout and the element type of the largest input.
View result_of(const std::vector<View>& inputs) {
  Dims dims;
  for (const View& input : inputs) dims = broadcast(dims, input.dims);
  const View largest = std::ranges::max(inputs, {}, &View::count).of_rank(std::ssize(dims));
  return {
      .element = largest.element, .dims = dims, .strides = dense_strides(dims, largest.order())};
}

RowFunction row_function(Kind kind) {
  const auto of = [](std::string_view name, auto function) {
    return RowFunction::of<float, float>(name, function);
  };
  switch (kind) {
    case Kind::Add:
      return of("add", std::plus<float>{});
    case Kind::Subtract:
      return of("subtract", std::minus<float>{});
    case Kind::Multiply:
      return of("multiply", std::multiplies<float>{});
    default:
      return of("divide", std::divides<float>{});
  }
}

}  // namespace

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (auto [size, other] : std::views::zip(std::span(result).last(shorter.size()), shorter)) {
    if (size == 1) size = other;
    if (size != other && other != 1) {
      throw Error(fmt::format("the shapes {} and {} do not broadcast", a, b));
    }
  }
  return result;
}

View Builder::constant(const Dims& dims, std::vector<float> elements) {
  const auto owner = std::make_shared<std::vector<float>>(std::move(elements));
  const std::string_view bytes(reinterpret_cast<char*>(owner->data()),
                               std::span(*owner).size_bytes());
  return {program_->add_constant(bytes, owner), Element::f32, dims};
}

View Builder::filled(const Dims& dims, float value) {
  return constant(dims, std::vector(product(dims), value));
}

bool Builder::has_weights(const Term& x) const {
  if (!x.channel) return false;
  const Op& first = x.chain.front();
  return is_constant(first.inputs[1]) && (first.kind != Kind::MatMul || first.result.rank() == 2);
}

View Builder::settle(Term x) {
  if (x.chain.empty()) return x.view;
  if (x.view.count() == 0) return filled(x.view.dims, 0);
  std::vector<View>& inputs = x.chain.front().inputs;
  if (has_weights(x)) {
    if (inputs.size() == 2) inputs.push_back(filled({x.view.dims[*x.channel]}, 0));
    for (View& input : inputs | std::views::drop(1)) input = convert(input, Element::f32);
    const std::optional<BufferId> tiled = add_winograd(*program_, x.chain);
    x.view.buffer = tiled ? *tiled : add_weighted_chain(*program_, x.chain);
  } else {
    if (x.channel) {
      for (View& input : inputs) input = convert(input, precision_);
    }
    x.view.buffer = add_chain(*program_, x.chain);
  }
  return x.view;
}

View Builder::compute(Op op) {
  View result = op.result;
  return settle({std::move(result), {std::move(op)}});
}

View Builder::convert(const View& x, Element element, const Dims& strides) {
  View result{x.buffer, element, x.dims, strides};
  if (x.count() == 0 || (x.element == element && x.lies_as(strides))) return result;
  const View from = in_fewest_axes(result, {x})[0];
  const View to{.element = element, .dims = from.dims};
  const auto [entry, is_new] =
      conversions_.try_emplace({x.buffer, element, from.dims, from.strides});
  if (is_new) {
    const Kind kind = x.element == element ? Kind::Reorder : Kind::TypeCast;
    entry->second = add_chain(*program_, {{kind, {from}, to}});
  }
  result.buffer = entry->second;
  return result;
}

View Builder::reshape(const View& x, const Dims& dims) {
  if (product(dims) != x.count()) {
    throw Error(fmt::format("the shape {} cannot become {}", x.dims, dims));
  }
  if (std::optional<View> in_place = x.reshaped(dims)) return *std::move(in_place);
  return {convert(x, x.element, row_major(x.dims)).buffer, x.element, dims};
}

bool Builder::must_keep_nan(const Term& x) noexcept {
  // No run sees what happens to constants.
  const auto is_known = [&](const View& input) {
    return input.buffer == none<BufferId> || is_constant(input);
  };
  const auto reads_constants = [&](const Op& op) {
    return std::ranges::all_of(op.inputs, is_known);
  };
  if (care_ == Care::special_values ||
      (x.chain.empty() ? is_constant(x.view) : std::ranges::all_of(x.chain, reads_constants))) {
    return true;
  }
  took_risks_ = true;
  return false;
}

Term Builder::unary(Kind kind, Term x, Settings settings) {
  // oneDNN's logarithm is also wrong for subnormal numbers, which raise no flag.
  if (const auto plain = plain_function(kind, settings);
      plain && (kind == Kind::Log || must_keep_nan(x))) {
    std::vector<View> inputs{settle(std::move(x))};
    for (const float parameter : plain->parameters) inputs.push_back(scalar(parameter));
    return loop(plain->function, std::move(inputs));
  }
  if (can_grow(x)) {
    const View last = x.chain.back().result;
    x.chain.push_back({kind, {last}, last, std::move(settings)});
    return x;
  }
  View result = settle(std::move(x));
  const View flat{result.buffer, result.element, {result.count()}};
  result.buffer =
      compute({kind, {flat}, {.element = flat.element, .dims = flat.dims}, std::move(settings)})
          .buffer;
  return result;
}

/// Moves a constant factor or addend into the weights and bias of `x`.
bool Builder::fold(Kind kind, Term& x, const View& operand) {
  if (!has_weights(x) || x.chain.size() != 1 || !is_constant(operand) ||
      !is_per_channel(operand, x)) {
    return false;
  }
  std::vector<View>& inputs = x.chain[0].inputs;
  const bool is_matrix = x.chain[0].kind == Kind::MatMul;
  const View vector = along(operand, 0, 1);
  if (kind == Kind::Add) {
    if (inputs.size() == 2) inputs.push_back(filled({x.view.dims[*x.channel]}, 0));
  } else if (kind == Kind::Multiply && x.chain[0].kind != Kind::ConvTranspose) {
    const Int rank = inputs[1].rank();
    inputs[1] = settle(binary(kind, inputs[1], along(operand, is_matrix ? rank - 1 : 0, rank)));
  } else {
    return false;
  }
  if (inputs.size() == 3) inputs[2] = settle(binary(kind, inputs[2], vector));
  return true;
}

/// Adds the operation to the chain of `x`, if it broadcasts in a way that oneDNN fuses well.
bool Builder::append(Kind kind, Term& x, const View& operand) {
  if (!can_grow(x)) return false;
  const View last = x.chain.back().result;
  View other = operand.of_rank(x.view.rank());
  if (other.dims == x.view.dims) {
    other = {convert(other, last.element, x.view.strides).buffer, last.element, last.dims,
             last.strides};
  } else if (is_per_channel(operand, x)) {
    other = along(operand, x.chain[0].kind == Kind::MatMul ? last.rank() - 1 : 1, last.rank());
  } else {
    return false;
  }
  x.chain.push_back({kind, {last, other}, last});
  return true;
}

Term Builder::binary(Kind kind, Term a, Term b) {
  const Dims dims = broadcast(a.view.dims, b.view.dims);
  if (product(dims) == 0) return filled(dims, 0);
  const auto claim = [&](const Term& x) { return std::pair(x.view.count(), can_grow(x)); };
  if ((kind == Kind::Add || kind == Kind::Multiply) && claim(b) > claim(a)) std::swap(a, b);

  const View operand = settle(std::move(b));
  if (fold(kind, a, operand) || append(kind, a, operand)) return a;
  return combine(kind, settle(std::move(a)), operand);
}

/// oneDNN is fast only if the second input repeats in a simple way, and else slower than a plain
/// loop by far.
View Builder::combine(Kind kind, const View& a, const View& b) {
  View result = result_of({a, b});
  if (a.count() != result.count()) return loop(row_function(kind), {a, b});
  const View wide = b.of_rank(result.rank());
  std::vector<View> inputs = in_fewest_axes(
      result, {a, convert(wide, b.element, dense_strides(wide.dims, result.order()))});
  View& second = inputs[1];
  const Int varying = second.rank() - std::ranges::count(second.strides, 0);
  if (varying > 1) return loop(row_function(kind), {a, b});

  // The axis along which it varies must be the second, as channels are.
  const Int rank = second.rank() + (second.strides[0] != 0 ? 1 : 0);
  for (auto [size, stride] : std::views::zip(second.dims, second.strides)) {
    if (stride == 0) size = 1;
  }
  for (View& input : inputs) input = View{input.buffer, input.element, input.dims}.of_rank(rank);
  result.buffer =
      compute({kind, inputs, {.element = result.element, .dims = inputs[0].dims}}).buffer;
  return result;
}

View Builder::loop(const RowFunction& function, std::vector<View> inputs) {
  for (View& x : inputs) x = x.element == Element::bf16 ? convert(x, Element::f32) : x;
  View result = result_of(inputs);
  result.element = Element::f32;
  if (result.count() == 0) return filled(result.dims, 0);

  inputs = in_fewest_axes(result, inputs);
  const auto run = [=, count = result.count()](const Frame& frame) {
    constexpr Int stretch = 4096;
    const Dims& dims = inputs[0].dims;
#pragma omp parallel for if (count > stretch)
    for (Int first = 0; first < count; first += stretch) {
      for (Int at = first, last = std::min(first + stretch, count); at < last;) {
        RowFunction::Each<const void*> starts{};
        RowFunction::Each<Int> strides{};
        for (const auto [i, x] : std::views::enumerate(inputs)) {
          Int offset = 0;
          for (Int axis = x.rank() - 1, rest = at; axis >= 0; rest /= dims[axis--]) {
            offset += rest % dims[axis] * x.strides[axis];
          }
          starts[i] = static_cast<std::byte*>(frame.inputs[i]) + offset * width_of(x.element);
          strides[i] = x.strides.back();
        }
        const Int length = std::min(last - at, dims.back() - at % dims.back());
        function.fill(starts, strides, std::span(static_cast<float*>(frame.output) + at, length));
        at += length;
      }
    }
  };
  result.buffer =
      program_->add({.inputs = buffers_of(inputs), .output_bytes = result.bytes(), .run = run},
                    std::string(function.name) + describe({{Kind::Wildcard, inputs}}));
  return result;
}

}  // namespace dagcut::onednn
