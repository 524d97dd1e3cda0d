#include <cmath>
#include <limits>

#include "rules.hpp"

namespace dagcut::onednn {
namespace {

/// `passed` pairs oneDNN's settings with ONNX's attributes.
Rule unary(Kind kind, const std::vector<std::pair<Key, std::string_view>>& passed = {}) {
  return {.lower = [=](Site& site) {
    Settings settings;
    for (const auto& [key, name] : passed) settings.emplace(key, site.real(name));
    return site.builder.unary(kind, site.term(0), std::move(settings));
  }};
}

Term combine_all(Site& site, Kind kind) {
  Term result = site.term(0);
  for (std::size_t i = 1; i < site.terms.size(); ++i) {
    result = site.builder.binary(kind, std::move(result), site.term(i));
  }
  return result;
}

Rule combining(Kind kind, std::string_view inputs = "ff") {
  return {inputs, [=](Site& site) { return combine_all(site, kind); }};
}

Term mean(Site& site) {
  const View count = site.builder.scalar(static_cast<float>(site.terms.size()));
  return site.builder.binary(Kind::Divide, combine_all(site, Kind::Add), count);
}

Term negate(Site& site) {
  return site.builder.binary(Kind::Multiply, site.term(0), site.builder.scalar(-1));
}

Term gelu(Site& site) {
  const std::string mode = site.text("approximate") == "tanh" ? "gelu_tanh" : "gelu_erf";
  return site.builder.unary(Kind::GELU, site.term(0), {{Key::mode, mode}});
}

// oneDNN lacks these functions, or gets them wrong: its maximum drops NaN, and its softplus can be
// negative.

constexpr auto error_function = [](float x) { return std::erf(x); };
constexpr auto reciprocal = [](float x) { return 1 / x; };
constexpr auto leak = [](float x, float slope) { return x < 0 ? x * slope : x; };
constexpr auto choose = [](std::uint8_t test, float yes, float no) { return test != 0 ? yes : no; };
constexpr auto softplus = [](float x) {
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
};

template <class... Inputs>
Term loop(Site& site, auto function) {
  std::vector<View> inputs(sizeof...(Inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = site.view(i);
  return site.builder.loop(RowFunction::of<Inputs...>(site.op, function), std::move(inputs));
}

template <class... Inputs>
Rule looping(std::string_view inputs, auto function) {
  return {inputs, [=](Site& site) { return loop<Inputs...>(site, function); }};
}

Rule extreme(auto function) {
  return {.lower = [=](Site& site) -> Term {
    View result = site.view(0);
    for (std::size_t i = 1; i < site.terms.size(); ++i) {
      result = site.builder.loop(RowFunction::of<float, float>(site.op, function),
                                 {result, site.view(i)});
    }
    return result;
  }};
}

Term power(Site& site) {
  if (number_in(*site.graph, site.inputs[1]) == 2 &&
      site.terms[0].view.dims == site.result_dims()) {
    return site.builder.unary(Kind::Square, site.term(0));
  }
  return loop<float, float>(site, [](float x, float y) { return std::pow(x, y); });
}

Term clip(Site& site) {
  const auto bound = [&](std::size_t position, std::string_view name,
                         float open) -> std::optional<float> {
    if (site.has_input(position)) return number_in(*site.graph, site.inputs[position]);
    return site.attributes.has(name) ? site.real(name) : open;
  };
  constexpr float largest = std::numeric_limits<float>::max();
  const auto low = bound(1, "min", -largest);
  const auto high = bound(2, "max", largest);
  Builder& builder = site.builder;
  if (low && high && !std::isnan(*low) && !std::isnan(*high)) {
    return builder.unary(Kind::Clamp, site.term(0),
                         {{Key::min, std::min(*low, *high)}, {Key::max, *high}});
  }
  const auto limit = [&](std::optional<float> known, std::size_t position) {
    return known ? builder.scalar(*known) : builder.reshape(site.view(position), {});
  };
  return builder.loop(RowFunction::of<float, float, float>(site.op, clamped),
                      {site.view(0), limit(low, 1), limit(high, 2)});
}

}  // namespace

Rules element_rules() {
  return {
      {"Abs", unary(Kind::Abs)},
      {"Elu", unary(Kind::Elu, {{Key::alpha, "alpha"}})},
      {"Exp", unary(Kind::Exp)},
      {"HardSigmoid", unary(Kind::HardSigmoid, {{Key::alpha, "alpha"}, {Key::beta, "beta"}})},
      {"HardSwish", unary(Kind::HardSwish)},
      {"LeakyRelu", unary(Kind::LeakyReLU, {{Key::alpha, "alpha"}})},
      {"Log", unary(Kind::Log)},
      {"Mish", unary(Kind::Mish)},

      {"Relu", unary(Kind::ReLU)},
      {"Round", unary(Kind::Round)},
      {"Sigmoid", unary(Kind::Sigmoid)},

      {"Sqrt", unary(Kind::Sqrt)},
      {"Tanh", unary(Kind::Tanh)},
      {"Clip", {"fF", clip}},

      {"Gelu", {"f", gelu}},
      {"Neg", {"f", negate}},
      {"Pow", {"ff", power}},

      {"Add", combining(Kind::Add)},
      {"Sub", combining(Kind::Subtract)},
      {"Mul", combining(Kind::Multiply)},
      {"Div", combining(Kind::Divide)},

      {"Sum", combining(Kind::Add, "f")},
      {"Mean", {"f", mean}},

      {"Erf", looping<float>("f", error_function)},
      {"Max", extreme(larger)},
      {"Min", extreme(smaller)},
      {"PRelu", looping<float, float>("ff", leak)},
      {"Reciprocal", looping<float>("f", reciprocal)},
      {"Softplus", looping<float>("f", softplus)},
      {"Where", looping<std::uint8_t, float, float>("bff", choose)},
  };
}

}  // namespace dagcut::onednn
