#include "source.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::c_codegen {
namespace {

struct Formula {
  std::string_view op;
  /// Over the inputs `a`, `b` and `c`, and the attributes `alpha` and `beta`.
  std::string_view expression;
  /// It takes any number of inputs, and `a` is the result so far.
  bool folds = false;
};

// Comparisons are written so that a NaN comes through.
constexpr auto formulas = std::to_array<Formula>({
    {"Abs", "fabsf(a)"},
    {"Add", "a + b"},
    {"Ceil", "ceilf(a)"},
    {"Clip", "(a < b ? b : a) > c ? c : a < b ? b : a"},
    {"Cos", "cosf(a)"},
    {"Div", "a / b"},
    {"Elu", "a < 0 ? alpha * expm1f(a) : a"},
    {"Erf", "erff(a)"},
    {"Exp", "expf(a)"},
    {"Floor", "floorf(a)"},
    {"HardSigmoid", "alpha * a + beta < 0 ? 0 : alpha * a + beta > 1 ? 1 : alpha * a + beta"},
    {"LeakyRelu", "a < 0 ? alpha * a : a"},
    {"Log", "logf(a)"},
    {"Max", "a > b || a != a ? a : b", true},
    {"Min", "a < b || a != a ? a : b", true},
    {"Mul", "a * b"},
    {"Neg", "-a"},
    {"PRelu", "a < 0 ? a * b : a"},
    {"Pow", "powf(a, b)"},
    {"Reciprocal", "1 / a"},
    {"Relu", "a < 0 ? 0 : a"},
    {"Sigmoid", "1 / (1 + expf(-a))"},
    {"Sin", "sinf(a)"},
    {"Softplus", "(a > 0 ? a : 0) + log1pf(expf(-fabsf(a)))"},
    {"Sqrt", "sqrtf(a)"},
    {"Sub", "a - b"},
    {"Sum", "a + b", true},
    {"Tanh", "tanhf(a)"},
});

constexpr std::string_view preamble = R"(#include <float.h>
#include <math.h>
#include <stddef.h>
#define BITS(word) ((union { unsigned bits; float number; }){word}.number)
)";

using Sizes = std::vector<std::int64_t>;

class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph) {
    for (const auto [position, value] : std::views::enumerate(graph.inputs())) {
      input_at_[value] = position;
    }
  }

  std::string run() && {
    std::map<Sizes, std::vector<std::size_t>> outputs_by_shape;
    for (const auto [position, value] : std::views::enumerate(graph_.outputs())) {
      outputs_by_shape[sizes_of(value)].push_back(position);
    }
    line("void {}(const void* const* inputs, void* const* outputs) {{", entry_name);
    for (const auto& [sizes, outputs] : outputs_by_shape) {
      if (!std::ranges::contains(sizes, 0)) write_nest(sizes, outputs);
    }
    line("}}");
    return std::move(text_);
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), form, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  [[nodiscard]] Sizes sizes_of(ValueId value) const {
    const Type& type = graph_.type(value);
    if (type.element != ElementType::float32 || !type.has_static_shape()) {
      throw Error("there is no code for a value of type " + printable(to_string(type)));
    }
    return {std::from_range, std::views::transform(*type.shape, [](auto& d) { return *d.size; })};
  }

  /// `outputs` and all that they are computed from, producers first.
  [[nodiscard]] std::set<ValueId> needed_for(std::span<const std::size_t> outputs) const {
    std::set<ValueId> needed;
    std::vector<ValueId> waiting;
    for (const std::size_t output : outputs) waiting.push_back(graph_.outputs()[output]);
    while (!waiting.empty()) {
      const ValueId value = waiting.back();
      waiting.pop_back();
      if (value == omitted || !needed.insert(value).second) continue;
      if (const auto node = graph_.producer(value)) waiting.append_range(graph_.inputs(*node));
    }
    return needed;
  }

  /// Where the loops over `nest` are in `value`, which is broadcast to it.
  [[nodiscard]] std::string offset_in(ValueId value, const Sizes& nest) const {
    std::string offset = "0";
    std::int64_t stride = 1;
    for (auto axis = std::ssize(nest);
         const std::int64_t size : std::views::reverse(sizes_of(value))) {
      --axis;
      if (size == 1) continue;
      if (axis < 0 || nest[axis] != size) {
        throw Error(to_string(graph_.type(value)) + " does not broadcast to its result");
      }
      offset += fmt::format(" + i{} * {}", axis, stride);
      stride *= size;
    }
    return offset;
  }

  void write_nest(const Sizes& nest, std::span<const std::size_t> outputs) {
    const std::set<ValueId> needed = needed_for(outputs);
    line("{{");
    for (const ValueId value : needed) {
      if (graph_.producer(value)) continue;
      if (!input_at_.contains(value)) throw Error("there is no code for a weight that is no input");
      line("const float* restrict in{} = inputs[{}];", index_of(value), input_at_[value]);
    }
    for (const std::size_t output : outputs) line("float* restrict out{0} = outputs[{0}];", output);
    for (const auto [axis, size] : std::views::enumerate(nest)) {
      if (size > 1) line("for (size_t i{0} = 0; i{0} < {1}; ++i{0})", axis, size);
    }
    line("{{");
    for (const ValueId value : needed) {
      if (const auto node = graph_.producer(value)) {
        write_node(*node, index_of(value));
      } else {
        line("const float v{0} = in{0}[{1}];", index_of(value), offset_in(value, nest));
      }
    }
    for (const std::size_t output : outputs) {
      const ValueId value = graph_.outputs()[output];
      line("out{}[{}] = v{};", output, offset_in(value, nest), index_of(value));
    }
    line("}}}}");
  }

  void write_node(NodeId node, std::uint32_t result) {
    const auto formula = std::ranges::find(formulas, graph_.op(node).name, &Formula::op);
    if (formula == formulas.end()) {
      throw Error("there is no code for " + in_quotes(graph_.op(node).name));
    }
    const auto inputs = graph_.inputs(node);
    const auto input = [&](std::size_t position, std::string_view otherwise = {}) {
      if (position < inputs.size() && inputs[position] != omitted) {
        return fmt::format("v{}", index_of(inputs[position]));
      }
      if (otherwise.empty()) throw Error(fmt::format("{} lacks an input", formula->op));
      return std::string(otherwise);
    };
    line("float v{} = {};", result, input(0));
    if (formula->folds) {
      for (std::size_t next = 1; next < inputs.size(); ++next) {
        line("{{ const float a = v{0}, b = {1}; v{0} = {2}; }}", result, input(next),
             formula->expression);
      }
      return;
    }
    std::string operands = fmt::format("a = v{}", result);
    if (formula->op == "Clip") {
      operands += fmt::format(", b = {}, c = {}", input(1, "-FLT_MAX"), input(2, "FLT_MAX"));
    } else if (inputs.size() > 1) {
      operands += ", b = " + input(1);
    }
    for (const std::string_view name : {"alpha", "beta"}) {
      if (const auto* number = std::get_if<double>(graph_.attribute(node, name))) {
        const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(*number));
        operands += fmt::format(", {} = BITS({:#x}u)", name, bits);
      }
    }
    line("{{ const float {}; v{} = {}; }}", operands, result, formula->expression);
  }

  const Graph& graph_;
  std::map<ValueId, std::size_t> input_at_;
  std::string text_{preamble};
};

}  // namespace

std::vector<std::string> operators() {
  return std::ranges::to<std::vector<std::string>>(std::views::transform(formulas, &Formula::op));
}

std::string source_for(const Graph& subgraph) { return Writer(subgraph).run(); }

}  // namespace dagcut::c_codegen
