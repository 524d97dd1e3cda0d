// A backend for a library of fused kernels. It shows the two ways to write a stateful selector:
// by hand, and as patterns.

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "dagcut/backends/built_in.hpp"
#include "dagcut/selectors/repertoire.hpp"

namespace dagcut {
namespace {

using Steps = std::vector<std::string>;

constexpr std::array activations{"Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh", "HardSwish"};

/// A convolution, then an optional normalisation, then an optional activation.
class ConvolutionSelector final : public Selector {
 public:
  bool select(NodeView seed) override {
    seed_ = last_ = seed.id();
    return seed.is("Conv");
  }

  bool select_output(NodeView member, NodeView consumer) override {
    if (member.id() != last_ || stage_ == Stage::activated) return false;
    const bool normalises = stage_ == Stage::convolved && consumer.is("BatchNormalization");
    if (!normalises && !std::ranges::contains(activations, consumer.op().name)) return false;

    // The kernel never stores the value between two steps, and bakes in their parameters.
    const ValueView between = member.output();
    if (consumer.input(0) != between || between.is_graph_output() ||
        member.consumers().size() != 1) {
      return consumer.refuse([&] {
        return Reason{ReasonKind::pattern_incomplete,
                      fmt::format("'{}' is also needed elsewhere", between.name())};
      });
    }
    const auto is_fixed = [](ValueView value) { return value.is_omitted() || value.is_constant(); };
    if (!std::ranges::all_of(consumer.inputs() | std::views::drop(1), is_fixed) ||
        !consumer.output(1).is_omitted()) {
      return consumer.refuse([] {
        return Reason{ReasonKind::constraint, "its parameters change as the model runs",
                      "constant_parameters"};
      });
    }
    stage_ = normalises ? Stage::normalised : Stage::activated;
    last_ = consumer.id();
    return true;
  }

  void reset() override {
    stage_ = Stage::convolved;
    last_ = seed_;
  }

 private:
  enum class Stage : std::uint8_t { convolved, normalised, activated };

  Stage stage_ = Stage::convolved;
  NodeId seed_{};
  NodeId last_{};
};

Constraint has_constant_input() {
  using namespace constraints;
  return either({{on_input(0, constant())}, {on_input(1, constant())}});
}

/// Before opset 13 a Softmax flattens all axes from `axis` on, so only the last is the same in all.
Constraint over_last_axis() {
  const auto axis_of = [](NodeView node) {
    const auto* axis = std::get_if<std::int64_t>(node.attribute("axis"));
    return axis != nullptr ? *axis : -1;
  };
  return {.name = "last_axis",
          .holds =
              [=](NodeView node) {
                // Exports that compute their shapes at run time often leave the rank unknown.
                const auto& shape = node.input(0).type().shape;
                return axis_of(node) == -1 || axis_of(node) == (shape ? std::ssize(*shape) - 1 : 3);
              },
          .seen = [=](NodeView node) { return fmt::format("axis is {}", axis_of(node)); }};
}

Pattern attention(const std::string& masking) {
  return Pattern::branching("attention",
                            {"scores = MatMul(query, key)", "scaled = Div|Mul?(scores, _)", masking,
                             "padded = Add?(masked, _)", "weights = Softmax(padded)",
                             "context = MatMul(weights, value)"})
      .where("scaled", {has_constant_input()})
      .where("weights", {over_last_axis()});
}

/// The ways in which exporters spell GELU of `x`.
std::vector<Steps> gelu_spellings() {
  const std::vector<Steps> curves{
      {"inner = Div(x, 1.4142136)", "curve = Erf(inner)"},
      {"inner = Mul(x, 0.7071068)", "curve = Erf(inner)"},
      {"cube = Pow(x, 3)", "small = Mul(cube, 0.044715)", "sum = Add(x, small)",
       "inner = Mul(sum, 0.7978846)", "curve = Tanh(inner)"},
  };
  const std::vector<Steps> products{
      {"gate = Add(curve, 1)", "doubled = Mul(x, gate)", "Mul(doubled, 0.5)"},
      {"gate = Add(curve, 1)", "half = Mul(x, 0.5)", "Mul(half, gate)"},
      {"gate = Add(curve, 1)", "half = Mul(gate, 0.5)", "Mul(x, half)"},
  };
  std::vector<Steps> spellings;
  for (const Steps& curve : curves) {
    for (const Steps& product : products) spellings.emplace_back(curve).append_range(product);
  }
  spellings.push_back({"Gelu(x)"});
  return spellings;
}

Repertoire transformer_kernels() {
  Repertoire kernels{.patterns = {attention("masked = Add?(scaled, _)"),
                                  attention("masked = Where(_, scaled, _)"),
                                  attention("masked = Where(_, _, scaled)")}};
  for (const Steps& gelu : gelu_spellings()) {
    Steps steps{"product = MatMul(_, _)", "x = Add?(product, _)"};
    steps.append_range(gelu);
    kernels.patterns.push_back(
        Pattern::branching("matmul_gelu", steps)
            .where("product", {constraints::on_input(1, constraints::constant())})
            .where("x", {has_constant_input()}));
    kernels.patterns.push_back(Pattern::branching("gelu", gelu));
  }
  return kernels;
}

/// Names each fused node after the kernel that runs it.
class TransformerKernels final : public RepertoireProperty {
 public:
  TransformerKernels() : RepertoireProperty("transformer", transformer_kernels()) {}

  Decision create(const Subgraph& subgraph) override {
    // The caller may have asked for a grouping that merges matches.
    const auto candidates = subgraph.candidates();
    const auto match = candidates.size() == 1 ? match_of(candidates[0].selector) : std::nullopt;
    if (!match) return Replacement{};
    return Replacement{.name = fmt::format("{}_{}", match->name, subgraph.id())};
  }
};

}  // namespace

Backend fusion_backend() {
  Backend backend{
      .name = "fusion",
      .description = "Fuses attention, MatMul with bias and GELU, and convolution chains",
      .attributes = {{"options", std::vector<std::string>{}}}};
  backend.operators = operators_in(backend.add<TransformerKernels>().repertoire());
  backend.add("convolution", [] { return std::make_unique<ConvolutionSelector>(); });
  backend.operators.append_range(std::array{"Conv", "BatchNormalization"});
  backend.operators.append_range(activations);
  return backend;
}

}  // namespace dagcut

DAGCUT_REGISTER_BACKEND(fusion, dagcut::fusion_backend);
