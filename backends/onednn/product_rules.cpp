#include <fmt/format.h>
#include <fmt/ranges.h>

#include "attention.hpp"
#include "rules.hpp"

namespace dagcut::onednn {
namespace {

/// How a window slides along one axis.
struct Slide {
  /// The input's size; -1 if it is open.
  Int size;
  Int kernel;
  Int stride;
  Int dilation;
  Int before;
  Int after;

  [[nodiscard]] Int reach() const { return (kernel - 1) * dilation + 1; }

  /// As `auto_pad` divides padding: only SAME_UPPER puts the odd element at the end.
  void spread(Int padding, std::string_view mode) {
    before = mode == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
    after = padding - before;
  }
};

using Window = std::vector<Slide>;

std::string auto_pad(const Call& call) { return call.text("auto_pad"); }
bool pads_to_same(const Call& call) { return auto_pad(call).starts_with("SAME"); }

/// With the stated pads. Throws Error if the attributes do not describe a window in 1 to 3 axes.
Window window_of(const Call& call) {
  const Dims x = dims_of(*call.graph, call.inputs[0]);
  if (x.size() < 3 || x.size() > 5) throw Error(fmt::format("its input has rank {}", x.size()));
  const std::size_t axes = x.size() - 2;
  const auto list = [&](std::string_view name, const Dims& fallback, Int least, std::size_t count) {
    const Dims stated = call.integers(name, fallback);
    const auto fits = [&](Int n) { return n >= least && std::in_range<std::int32_t>(n); };
    if (stated.size() != count || !std::ranges::all_of(stated, fits)) {
      throw Error(fmt::format("{} is {}", name, stated));
    }
    return stated;
  };
  const Dims weights = call.has_input(1) ? dims_of(*call.graph, call.inputs[1]) : Dims{};
  const Dims kernel =
      list("kernel_shape", {std::from_range, weights | std::views::drop(2)}, 1, axes);
  const Dims strides = list("strides", Dims(axes, 1), 1, axes);
  const Dims dilations = list("dilations", Dims(axes, 1), 1, axes);
  const Dims pads = list("pads", Dims(2 * axes), 0, 2 * axes);
  if (auto_pad(call) != "NOTSET" && pads != Dims(2 * axes)) throw Error("it has pads and auto_pad");

  Window window;
  for (std::size_t i = 0; i < axes; ++i) {
    window.push_back({x[i + 2], kernel[i], strides[i], dilations[i], pads[i], pads[axes + i]});
  }
  return window;
}

/// With the pads that give the site's result. Those at the end include what `ceil_mode` adds.
Window padded_window(const Site& site) {
  Window window = window_of(site);
  const Dims result = site.result_dims();
  for (auto [slide, size] : std::views::zip(window, result | std::views::drop(2))) {
    const Int needed = (size - 1) * slide.stride + slide.reach() - slide.size;
    if (pads_to_same(site)) slide.spread(std::max<Int>(needed, 0), auto_pad(site));
    if (site.integer("ceil_mode") == 0 && slide.before + slide.after < needed) {
      throw Error("the window is larger than the padded input");
    }
    slide.after = std::max(slide.after, needed - slide.before);
  }
  return window;
}

Dims each(const Window& window, Int Slide::* field) {
  return {std::from_range, window | std::views::transform(field)};
}

Settings settings_of(const Window& window) {
  return {{Key::strides, each(window, &Slide::stride)},
          {Key::pads_begin, each(window, &Slide::before)},
          {Key::pads_end, each(window, &Slide::after)},
          {Key::data_format, std::string("NCX")}};
}

/// The layout in which oneDNN's convolutions are fastest.
View image(Element element, const Dims& dims) {
  return {.element = element, .dims = dims, .strides = channels_last(dims)};
}

View as_image(Builder& builder, const View& x, Element element) {
  return builder.convert(x, element, channels_last(x.dims));
}

// Convolutions

Refusal check_convolution(const Call& call) {
  const Dims weights = dims_of(*call.graph, call.inputs[1]);
  const Int groups = call.integer("group", 1);
  if (weights.size() == window_of(call).size() + 2 && groups >= 1) return std::nullopt;
  return refusal("attributes",
                 fmt::format("it has {} groups and weights of rank {}", groups, weights.size()));
}

Term convolve(Site& site, Kind kind, const Window& window, Settings settings) {
  Builder& builder = site.builder;
  const View x = site.view(0);
  const View weights = site.view(1);
  const View result = image(builder.precision(), site.result_dims());
  if (x.count() == 0 || weights.count() == 0) {
    const View zeros = builder.filled(result.dims, 0);
    if (!site.has_input(2)) return zeros;
    Dims channels(window.size() + 1, 1);
    channels[0] = result.dims[1];
    return builder.binary(Kind::Add, zeros, builder.reshape(site.view(2), channels));
  }

  const Int groups = site.integer("group", 1);
  if (weights.dims[0] % groups != 0) {
    throw Error(fmt::format("weights of shape {} do not make {} groups", weights.dims, groups));
  }
  settings.merge(settings_of(window));
  settings.emplace(Key::dilations, each(window, &Slide::dilation));
  settings.emplace(Key::groups, groups);
  Op op{kind, {as_image(builder, x, result.element), weights}, result, std::move(settings)};
  if (site.has_input(2)) op.inputs.push_back(builder.reshape(site.view(2), {result.dims[1]}));
  return {result, {std::move(op)}, 1};
}

Term convolution(Site& site) {
  return convolve(site, Kind::Convolution, padded_window(site),
                  {{Key::weights_format, std::string("OIX")}});
}

Dims output_padding(const Call& call, const Window& window) {
  return call.integers("output_padding", Dims(window.size()));
}

Refusal check_transposed_convolution(const Call& call) {
  if (Refusal refused = check_convolution(call)) return refused;
  const Window window = window_of(call);
  const Dims extra = output_padding(call, window);
  const Dims wanted = call.integers("output_shape");
  if (extra.size() != window.size() || (!wanted.empty() && wanted.size() != window.size())) {
    return refusal("attributes", "output_padding or output_shape has the wrong length");
  }
  for (const auto [i, slide] : std::views::enumerate(window)) {
    if (extra[i] < 0 || extra[i] >= slide.stride) {
      return refusal("output_padding", "output_padding is not below the stride");
    }
    if (pads_to_same(call) && (slide.reach() < slide.stride || extra[i] != 0)) {
      return refusal("auto_pad", "runtimes differ on SAME with gaps or output_padding");
    }
    if (!wanted.empty() &&
        (slide.size < 0 || wanted[i] >= slide.size * slide.stride + slide.reach())) {
      return refusal("output_shape", "output_shape may be more than the input gives");
    }
  }
  return std::nullopt;
}

Term transposed_convolution(Site& site) {
  Window window = window_of(site);
  Dims extras = output_padding(site, window);
  const Dims result = site.result_dims();
  for (auto [slide, extra, size] : std::views::zip(window, extras, result | std::views::drop(2))) {
    const Int excess = (slide.size - 1) * slide.stride + slide.reach() - size;
    if (pads_to_same(site) || site.attributes.has("output_shape")) {
      slide.spread(std::max<Int>(excess + extra, 0), auto_pad(site));
    }
    slide.after = std::max<Int>(excess - slide.before, 0);
    extra = slide.before + slide.after - excess;
  }
  return convolve(site, Kind::ConvTranspose, window,
                  {{Key::weights_format, std::string("IOX")}, {Key::output_padding, extras}});
}

// Pooling

/// Whether rounding up may add a window that starts after the input.
bool may_start_in_padding(const Slide& slide) {
  if (slide.size < 0) return slide.after + slide.stride > slide.reach();
  const Int room = slide.size + slide.before + slide.after - slide.reach();
  return (room + slide.stride - 1) / slide.stride * slide.stride >= slide.size + slide.before;
}

Refusal check_pool(const Call& call) {
  const bool rounds_up = call.integer("ceil_mode") != 0;
  if (rounds_up && auto_pad(call) != "NOTSET") {
    return refusal("ceil_mode", "runtimes differ on ceil_mode with auto_pad");
  }
  for (const Slide& slide : window_of(call)) {
    const bool padded = slide.before + slide.after > 0;
    if (slide.dilation > 1 && (call.op == "AveragePool" || padded || pads_to_same(call))) {
      return refusal("dilations", "only a maximum without padding can be dilated");
    }
    if (std::max(slide.before, slide.after) >= slide.kernel) {
      return refusal("pads", "a window lies wholly in the padding");
    }
    if (pads_to_same(call) && slide.stride > slide.kernel) {
      return refusal("auto_pad", "runtimes differ on SAME with gaps between the windows");
    }
    if (rounds_up && call.opset < 22 && may_start_in_padding(slide)) {
      return refusal("ceil_mode",
                     "before opset 22, runtimes differ on a last window in the padding");
    }
    if (rounds_up && (padded || call.opset < 19) && call.integer("count_include_pad") != 0) {
      return refusal("count_include_pad", "runtimes differ on counting what ceil_mode adds");
    }
  }
  return std::nullopt;
}

View pool(Builder& builder, Kind kind, const View& x, const Window& window, const Dims& dims,
          bool counts_padding = false) {
  if (x.count() == 0 && product(dims) != 0) throw Error("there is nothing to pool");
  Op op{kind, {as_image(builder, x, x.element)}, image(x.element, dims), settings_of(window)};
  op.settings.emplace(Key::kernel, each(window, &Slide::kernel));
  if (kind == Kind::AvgPool) {
    op.settings.emplace(Key::exclude_pad, !counts_padding);
  } else {
    op.settings.emplace(Key::dilations, each(window, &Slide::dilation));
  }
  return builder.compute(std::move(op));
}

Rule pooling(Kind kind) {
  const auto lower = [=](Site& site) -> Term {
    return pool(site.builder, kind, site.view(0), padded_window(site), site.result_dims(),
                site.integer("count_include_pad") != 0 && site.integer("ceil_mode") == 0);
  };
  return {"f", lower, check_pool};
}

Refusal check_global_pool(const Call& call) {
  if (dims_of(*call.graph, call.inputs[0]).size() > 2) return std::nullopt;
  return refusal("rank", "its input has no axis to pool");
}

Rule global_pooling(Kind kind) {
  return {"f", [=](Site& site) -> Term { return pool_globally(site.builder, kind, site.view(0)); },
          check_global_pool};
}

// Matrix products

View with_last_two_swapped(const View& x) {
  Dims axes = axes_between(0, x.rank());
  std::swap(axes[x.rank() - 1], axes[x.rank() - 2]);
  return x.transposed(axes);
}

/// As NumPy's matmul, whose result has `dims`.
Term multiply(Builder& builder, View a, View b, const Dims& dims) {
  if (a.count() == 0 || b.count() == 0) return builder.filled(dims, 0);
  const bool has_columns = b.rank() > 1;
  a = a.of_rank(2);
  if (!has_columns) b = with_last_two_swapped(b.of_rank(2));
  const Element element = builder.precision();

  // One matrix for the whole batch makes it one tall product.
  if (b.count() == product(std::span(b.dims).last(2))) {
    a = builder.reshape(a, {a.count() / a.dims.back(), a.dims.back()});
    b = builder.reshape(b, {b.dims[b.rank() - 2], b.dims.back()});
  }
  a = a.of_rank(b.rank());
  b = b.of_rank(a.rank());
  Dims inner = broadcast({a.dims.begin(), a.dims.end() - 2}, {b.dims.begin(), b.dims.end() - 2});
  inner.append_range(Dims{a.dims[a.rank() - 2], b.dims.back()});

  const bool packs = b.rank() == 2 && builder.is_constant(b);
  a = builder.convert(a, element, row_major(a.dims));
  if (!packs && !with_last_two_swapped(b).lies_as(row_major(with_last_two_swapped(b).dims))) {
    b = builder.convert(b, element, row_major(b.dims));
  }
  // A product of activations is often scores, whose mask would overflow bf16.
  const Element wide = packs ? element : Element::f32;
  Op op{Kind::MatMul, {a, b}, {.element = wide, .dims = inner}};
  if (has_columns) return {{.element = wide, .dims = dims}, {std::move(op)}, dims.size() - 1};
  op.inputs[1] = builder.convert(b, element);
  return builder.reshape(builder.compute(std::move(op)), dims);
}

Term matrix_product(Site& site) {
  return multiply(site.builder, site.view(0), site.view(1), site.result_dims());
}

Term gemm(Site& site) {
  Builder& builder = site.builder;
  const auto matrix = [&](std::size_t position, std::string_view flag) {
    return site.view(position).transposed(site.integer(flag) != 0 ? Dims{1, 0} : Dims{0, 1});
  };
  const auto scaled = [&](Term x, std::string_view name) {
    const float factor = site.real(name);
    return factor == 1 ? x : builder.binary(Kind::Multiply, std::move(x), builder.scalar(factor));
  };
  Term result = scaled(
      multiply(builder, matrix(0, "transA"), matrix(1, "transB"), site.result_dims()), "alpha");
  if (!site.has_input(2) || site.real("beta") == 0) return result;
  return builder.binary(Kind::Add, std::move(result), scaled(site.term(2), "beta"));
}

Term attention(Site& site) {
  return attend(site.builder, site.view(0), site.view(1), site.view(2), site.real("scale"),
                site.has_input(3) ? std::optional(site.view(3)) : std::nullopt);
}

}  // namespace

View pool_globally(Builder& builder, Kind kind, const View& x) {
  const Int area = product(std::span(x.dims).subspan(2));
  // As one column, because oneDNN unrolls the loop along a row.
  const View column = builder.reshape(x, {x.dims[0], x.dims[1], area, 1});
  const Window window{{area, area, 1, 1, 0, 0}, {1, 1, 1, 1, 0, 0}};
  Dims dims(x.dims.size(), 1);
  std::copy_n(x.dims.begin(), 2, dims.begin());
  return builder.reshape(pool(builder, kind, column, window, {dims[0], dims[1], 1, 1}), dims);
}

Rules product_rules() {
  return {
      {"Conv", {"ffF", convolution, check_convolution}},
      {"ConvTranspose", {"ffF", transposed_convolution, check_transposed_convolution, 11}},
      {"AveragePool", pooling(Kind::AvgPool)},
      {"MaxPool", pooling(Kind::MaxPool)},
      {"GlobalAveragePool", global_pooling(Kind::AvgPool)},
      {"GlobalMaxPool", global_pooling(Kind::MaxPool)},
      {"Gemm", {"ffF", gemm}},
      {"MatMul", {"ff", matrix_product}},
      {attention_op, {"fffF", attention}},
  };
}

}  // namespace dagcut::onednn
