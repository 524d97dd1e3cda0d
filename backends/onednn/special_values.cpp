#include "special_values.hpp"

#include <numbers>
#include <tuple>

namespace dagcut::onednn {
namespace {

constexpr auto hard_sigmoid = [](float x, float alpha, float beta) {
  return clamped(alpha * x + beta, 0, 1);
};
constexpr auto gelu = [](float x) {
  return 0.5F * x * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
};
constexpr auto gelu_tanh = [](float x) {
  constexpr float slope = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return 0.5F * x * (1 + std::tanh(slope * (x + 0.044715F * x * x * x)));
};

}  // namespace

std::optional<PlainFunction> plain_function(Kind kind, const Settings& settings) {
  const auto real = [&](Key key) { return std::get<float>(settings.at(key)); };
  switch (kind) {
    case Kind::ReLU:
      return {{RowFunction::of<float, float>("Max", larger), {0}}};
    case Kind::Clamp:
      return {{RowFunction::of<float, float, float>("Clip", clamped),
               {real(Key::min), real(Key::max)}}};
    case Kind::HardSigmoid:
      return {{RowFunction::of<float, float, float>("HardSigmoid", hard_sigmoid),
               {real(Key::alpha), real(Key::beta)}}};
    case Kind::Exp:
      return {{RowFunction::of<float>("Exp", [](float x) { return std::exp(x); })}};
    case Kind::Log:
      return {{RowFunction::of<float>("Log", [](float x) { return std::log(x); })}};
    case Kind::GELU:
      return {{std::get<std::string>(settings.at(Key::mode)) == "gelu_tanh"
                   ? RowFunction::of<float>("GeluTanh", gelu_tanh)
                   : RowFunction::of<float>("Gelu", gelu)}};
    default:
      return std::nullopt;
  }
}

InvalidOperations::InvalidOperations() noexcept {
  std::fegetexceptflag(&before_, FE_INVALID);
  std::ignore = happened();
}

InvalidOperations::~InvalidOperations() { std::fesetexceptflag(&before_, FE_INVALID); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the flags must have been cleared.
bool InvalidOperations::happened() const noexcept {
  bool any = false;
#pragma omp parallel reduction(|| : any)
  if (std::fetestexcept(FE_INVALID) != 0) {
    std::feclearexcept(FE_INVALID);
    any = true;
  }
  return any;
}

}  // namespace dagcut::onednn
