#include "call.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "dagcut/support/error.hpp"

namespace dagcut::onednn {
namespace {

using Dims = std::vector<std::int64_t>;

template <class Number>
std::vector<Number> elements_in(const Tensor& tensor) {
  std::vector<Number> elements(tensor.bytes().size() / sizeof(Number));
  tensor.bytes().copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(Number));
  return elements;
}

/// Looks for patterns from their last node backwards. Every query gives `omitted` or false for
/// `omitted`, so a pattern is written straight down and checked once, at its end.
class Matcher {
 public:
  explicit Matcher(const Graph& graph) : graph_(graph), uses_(graph.value_count()) {
    for (const NodeId node : graph.nodes()) {
      for (const ValueId input : graph.inputs(node)) {
        if (input != omitted) ++uses_[input];
      }
    }
    for (const ValueId output : graph.outputs()) ++uses_[output];
  }

  /// A call with the same result as `node`, which skips nodes that nothing else reads.
  std::optional<Call> match(NodeId node) {
    if (graph_.outputs(node).size() != 1) return std::nullopt;
    root_ = graph_.outputs(node).front();
    return layer_norm().or_else([&] { return gelu(); }).or_else([&] { return attention(); });
  }

 private:
  using Pair = std::array<ValueId, 2>;

  /// The first two inputs of the `op` that makes `value`, which has no other than `uses` uses.
  [[nodiscard]] Pair inputs(ValueId value, std::string_view op, std::uint32_t uses = 1) const {
    Pair found{omitted, omitted};
    if (value == omitted || (value != root_ && uses_[value] != uses)) return found;
    if (const auto node = graph_.producer(value); node && graph_.op(*node).name == op) {
      std::ranges::copy(graph_.inputs(*node) | std::views::take(2), found.begin());
    }
    return found;
  }

  /// The inputs of a commutative `op`, with one that passes `test` in second place.
  [[nodiscard]] Pair either(ValueId value, std::string_view op, const auto& test) const {
    const auto [a, b] = inputs(value, op);
    if (a != omitted && test(b)) return {a, b};
    return a != omitted && test(a) ? Pair{b, a} : Pair{omitted, omitted};
  }

  [[nodiscard]] std::optional<float> number(ValueId value) const {
    return value == omitted ? std::nullopt : number_in(graph_, value);
  }

  [[nodiscard]] auto is_number() const {
    return [this](ValueId value) { return number(value).has_value(); };
  }

  [[nodiscard]] auto is_about(float wanted) const {
    return
        [=, this](ValueId value) { return std::abs(number(value).value_or(0) - wanted) < 1e-6F; };
  }

  [[nodiscard]] auto comes_from(std::string_view op) const {
    return [=, this](ValueId value) { return inputs(value, op)[0] != omitted; };
  }

  /// What `value` is a constant multiple of, and the factor; else itself and 1.
  [[nodiscard]] std::pair<ValueId, float> unscaled(ValueId value) const {
    if (const auto [x, by] = inputs(value, "Div"); number(by)) return {x, 1 / *number(by)};
    if (const auto [x, by] = either(value, "Mul", is_number()); number(by)) return {x, *number(by)};
    return {value, 1};
  }

  [[nodiscard]] Dims dims(ValueId value) const { return dims_of(graph_, value); }
  [[nodiscard]] Call maker(ValueId value) const {
    return Call::of(graph_, *graph_.producer(value));
  }

  [[nodiscard]] bool is_last_axis(std::int64_t axis, ValueId value) const {
    return axis == -1 || axis == std::ssize(dims(value)) - 1;
  }

  /// What `value` is the mean of, along the last axis.
  [[nodiscard]] ValueId averaged(ValueId value) const {
    const auto [x, listed] = inputs(value, "ReduceMean");
    if (x == omitted) return omitted;
    const Call mean = maker(value);
    const Dims axes =
        listed == omitted ? mean.integers("axes") : integers_in(graph_, listed).value_or(Dims{});
    const bool fits = axes.size() == 1 && is_last_axis(axes[0], x) && mean.integer("keepdims") != 0;
    return fits ? x : omitted;
  }

  [[nodiscard]] Call call(std::string_view op, std::vector<ValueId> inputs,
                          Attributes attributes = {}) const {
    return {&graph_, op, maker(root_).opset, std::move(attributes), std::move(inputs), {root_}};
  }

  /// (x - mean) / sqrt(mean((x - mean)^2) + epsilon), then perhaps * scale, then perhaps + shift.
  [[nodiscard]] std::optional<Call> layer_norm() const {
    const auto [scaled, shift] = either(root_, "Add", [&](ValueId value) {
      return dims(value).size() == 1 && !comes_from("Mul")(value);
    });
    const auto [plain, scale] =
        either(shift == omitted ? root_ : scaled, "Mul",
               [&](ValueId value) { return dims(value).size() == 1 && !comes_from("Div")(value); });
    const auto [centred, deviation] = inputs(scale == omitted ? root_ : plain, "Div");
    const auto [variance, epsilon] = either(inputs(deviation, "Sqrt")[0], "Add", is_number());
    const auto [base, exponent] = inputs(averaged(variance), "Pow");
    const auto [x, mean] = inputs(centred, "Sub", 2);
    if (x == omitted || averaged(mean) != x || base != centred || number(exponent) != 2 ||
        dims(x) != dims(root_)) {
      return std::nullopt;
    }
    return call("LayerNormalization", {x, scale, shift},
                {{"axis", std::int64_t{-1}}, {"epsilon", double{*number(epsilon)}}});
  }

  /// The x of 1 + erf(x / sqrt(2)).
  [[nodiscard]] ValueId gated(ValueId value) const {
    const auto [x, factor] = unscaled(inputs(either(value, "Add", is_about(1))[0], "Erf")[0]);
    return std::abs(factor * std::numbers::sqrt2_v<float> - 1) < 1e-6F ? x : omitted;
  }

  /// The product of x, 0.5 and 1 + erf(x / sqrt(2)), in any order.
  [[nodiscard]] std::optional<Call> gelu() const {
    const auto [inner, last] = either(root_, "Mul", [](ValueId) { return true; });
    for (const auto& [pair, third] : {Pair{inner, last}, Pair{last, inner}}) {
      const auto [first, second] = inputs(pair, "Mul");
      std::array factors{first, second, third};
      std::ranges::sort(factors);
      do {
        const auto [x, half, gate] = factors;
        if (x != omitted && is_about(0.5)(half) && gated(gate) == x && dims(x) == dims(root_)) {
          return call("Gelu", {x}, {{"approximate", std::string("none")}});
        }
      } while (std::ranges::next_permutation(factors).found);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Call> attention() const {
    const auto [weights, v] = inputs(root_, "MatMul");
    const ValueId logits = inputs(weights, "Softmax")[0];
    const auto [mask, unmasked] = either(
        logits, "Add", [&](ValueId value) { return comes_from("MatMul")(unscaled(value).first); });
    const auto [scores, scale] = unscaled(mask == omitted ? logits : unmasked);
    const auto [q, k] = inputs(scores, "MatMul");
    if (q == omitted || dims(scores) != dims(weights) ||
        !is_last_axis(maker(weights).integer("axis"), weights)) {
      return std::nullopt;
    }
    const auto has_all_heads = [&](ValueId value) {
      const Dims own = dims(value);
      return own.size() == 4 && !std::ranges::contains(own, 0) &&
             std::ranges::equal(own | std::views::take(2), dims(root_) | std::views::take(2));
    };
    if (!std::ranges::all_of(std::array{q, k, v, root_}, has_all_heads)) return std::nullopt;
    return call(attention_op, {q, k, v, mask}, {{"scale", double{scale}}});
  }

  const Graph& graph_;
  IdMap<ValueId, std::uint32_t> uses_;
  ValueId root_ = omitted;
};

}  // namespace

Call Call::of(const Graph& graph, NodeId node) {
  const Operator& op = graph.op(node);
  Call call{&graph,
            op.name,
            op.version,
            op.defaults,
            {std::from_range, graph.inputs(node)},
            {std::from_range, graph.outputs(node)}};
  for (const auto& [name, value] : graph.attributes(node)) call.attributes.set(name, value);
  return call;
}

Dims dims_of(const Graph& graph, ValueId value) {
  if (value == omitted || !graph.type(value).shape) throw Error("a value has no known rank");
  const auto size = [](const Dim& dim) { return dim.size.value_or(-1); };
  return {std::from_range, *graph.type(value).shape | std::views::transform(size)};
}

std::optional<Dims> integers_in(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.is_constant(value) ? graph.tensor(value) : nullptr;
  switch (tensor == nullptr ? ElementType::unknown : tensor->type().element) {
    case ElementType::int64:
      return elements_in<std::int64_t>(*tensor);
    case ElementType::int32:
      return Dims(std::from_range, elements_in<std::int32_t>(*tensor));
    case ElementType::boolean:
      return Dims(std::from_range, elements_in<std::uint8_t>(*tensor));
    default:
      return std::nullopt;
  }
}

std::optional<float> number_in(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.is_constant(value) ? graph.tensor(value) : nullptr;
  if (tensor == nullptr || size_of(tensor->type()).bytes > sizeof(std::int64_t))
    return std::nullopt;
  const std::vector<float> all =
      tensor->type().element == ElementType::float32
          ? elements_in<float>(*tensor)
          : std::vector<float>(std::from_range, integers_in(graph, value).value_or(Dims{}));
  return all.size() == 1 ? std::optional(all[0]) : std::nullopt;
}

std::vector<Call> calls_in(const Graph& graph) {
  Matcher matcher(graph);
  IdMap<ValueId, std::uint8_t> needed(graph.value_count());
  for (const ValueId output : graph.outputs()) needed[output] = 1;

  std::vector<Call> calls;
  for (const NodeId node : graph.nodes() | std::views::reverse) {
    const auto is_needed = [&](ValueId output) { return needed[output] != 0; };
    if (graph.traits(node).constant || std::ranges::none_of(graph.outputs(node), is_needed))
      continue;
    std::optional<Call> pattern = matcher.match(node);
    calls.push_back(pattern ? *std::move(pattern) : Call::of(graph, node));
    for (const ValueId input : calls.back().inputs) {
      if (input != omitted) needed[input] = 1;
    }
  }
  std::ranges::reverse(calls);
  return calls;
}

}  // namespace dagcut::onednn
