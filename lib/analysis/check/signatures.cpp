#include "analysis/check/signatures.hpp"

#include <map>
#include <ranges>
#include <string>

namespace dagcut::check {
namespace {

using Integers = std::vector<std::int64_t>;

Attributes integer(std::string name, std::int64_t value) { return {{std::move(name), value}}; }

Attributes window(std::int64_t size) {
  return {{"kernel_shape", Integers(2, size)},
          {"pads", Integers(4, size / 2)},
          {"strides", Integers(2, 1)},
          {"dilations", Integers(2, 1)}};
}

std::map<std::string_view, Signature> all_signatures() {
  const Attribute no_padding{"auto_pad", std::string("NOTSET")};
  const std::vector windows{window(1), window(3), window(3), window(5)};
  const std::vector<std::pair<std::string_view, Signature>> families{
      {"Abs Ceil Cos Erf Exp Floor HardSwish Identity Log Mish Neg Reciprocal Relu Round Sigmoid "
       "Sign Sin Softplus Softsign Sqrt Tanh Dropout Shape Transpose",
       {}},
      {"Add Sub Mul Div Pow Max Min Sum Mean Mod PRelu Equal Greater Less", {.inputs = "xe"}},
      {"Where", {.inputs = "bxe"}},
      {"Clip", {.inputs = "xSS"}},
      {"LeakyRelu Elu HardSigmoid", {.attributes = {{{"alpha", 0.125}}}}},
      {"Gelu", {.defaults = {{"approximate", std::string("none")}}}},
      {"Cast", {.attributes = {integer("to", 1)}}},
      {"Softmax LogSoftmax",
       {.attributes = {{}, {}, integer("axis", 1)}, .defaults = integer("axis", -1)}},
      {"Flatten", {.defaults = integer("axis", 1)}},
      {"MatMul", {.inputs = "xm"}},
      {"Gemm",
       {.inputs = "xmV",
        .attributes = {{}, integer("transB", 1)},
        .defaults = {{"alpha", 1.0},
                     {"beta", 1.0},
                     {"transA", std::int64_t{0}},
                     {"transB", std::int64_t{0}}}}},
      {"Conv ConvTranspose",
       {.inputs = "xkV",
        .attributes = windows,
        .defaults = {no_padding, {"group", std::int64_t{1}}},
        .spatial = true}},
      {"MaxPool AveragePool",
       {.attributes = windows,
        .defaults = {no_padding, {"ceil_mode", std::int64_t{0}}},
        .spatial = true}},
      {"GlobalAveragePool GlobalMaxPool", {.spatial = true}},
      {"LRN", {.attributes = {integer("size", 3)}, .spatial = true}},
      {"Resize",
       {.inputs = "xVv",
        .attributes = {{}, {{"mode", std::string("linear")}}},
        .defaults = {{"mode", std::string("nearest")}},
        .spatial = true}},
      {"BatchNormalization", {.inputs = "xvvvv", .defaults = {{"epsilon", 1e-5}}}},
      {"InstanceNormalization GroupNormalization",
       {.inputs = "xvv", .defaults = {{"epsilon", 1e-5}}}},
      {"LayerNormalization",
       {.inputs = "xvV", .defaults = {{"axis", std::int64_t{-1}}, {"epsilon", 1e-5}}}},
      {"ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd",
       {.inputs = "xI", .defaults = integer("keepdims", 1)}},
      {"Reshape Expand Squeeze Unsqueeze Tile Pad", {.inputs = "xi"}},
      {"Gather", {.inputs = "xi", .defaults = integer("axis", 0)}},
      {"Slice", {.inputs = "xiiII"}},
      {"Concat", {.inputs = "xxX", .attributes = {integer("axis", 1)}}},
      {"Split TopK", {.inputs = "xi", .outputs = 2, .attributes = {integer("axis", 1)}}},
      {"QuantizeLinear", {.inputs = "xsz", .defaults = integer("axis", 1)}},
      {"DequantizeLinear", {.inputs = "qsz", .defaults = integer("axis", 1)}},
  };
  std::map<std::string_view, Signature> signatures;
  for (const auto& [names, signature] : families) {
    for (const auto name : std::views::split(names, ' ')) {
      signatures.emplace(std::string_view(name), signature);
    }
  }
  return signatures;
}

}  // namespace

const Signature* signature_of(std::string_view op) {
  static const auto signatures = all_signatures();
  const auto found = signatures.find(op);
  return found == signatures.end() ? nullptr : &found->second;
}

std::span<const Pattern> idioms() {
  static const std::vector patterns{
      Pattern::chain("convolution", {"Conv", "BatchNormalization?", "Relu|Clip|HardSwish?"}),
      Pattern::chain("dense", {"MatMul|Gemm", "Add?", "Relu|Gelu|Tanh?"}),
      Pattern::branching("residual", {"y = Conv(x, ...)", "sum = Add(y, x)", "Relu(sum)"}),
      Pattern::branching("swish", {"gate = Sigmoid(x)", "Mul(x, gate)"}),
      Pattern::branching("gelu",
                         {"inner = Div(x, 1.4142136)", "curve = Erf(inner)", "gate = Add(curve, 1)",
                          "doubled = Mul(x, gate)", "Mul(doubled, 0.5)"}),
      Pattern::branching("attention",
                         {"scores = MatMul(query, key)", "scaled = Div|Mul?(scores, 8)",
                          "masked = Add?(scaled, mask)", "weights = Softmax(masked)",
                          "context = MatMul(weights, value)"}),
      Pattern::branching(
          "layer_norm",
          {"mean = ReduceMean(x, ...)", "centred = Sub(x, mean)", "squared = Pow(centred, 2)",
           "variance = ReduceMean(squared, ...)", "safe = Add(variance, 0.00001)",
           "deviation = Sqrt(safe)", "Div(centred, deviation)"}),
  };
  return patterns;
}

}  // namespace dagcut::check
