#include "formats/onnx/evaluate.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

namespace dagcut::onnx_io {
namespace {

using Int = std::int64_t;
using Number = std::optional<Int>;
using Result = std::optional<Elements>;

/// More than any shape or list of pads has.
constexpr std::size_t most_elements = 64;

std::size_t width_of(const Type& type) { return bit_width(type.element).value_or(0) / 8; }

/// How many elements a value has, if it is of a type and size that is tracked.
std::optional<std::size_t> tracked_count(const Type& type) {
  const bool integer = type.element == ElementType::int64 || type.element == ElementType::int32 ||
                       type.element == ElementType::boolean;
  if (!integer || !type.has_static_shape() || type.storage != Storage::dense) return std::nullopt;
  const std::size_t count = size_of(type).bytes / width_of(type);
  return count <= most_elements ? std::optional(count) : std::nullopt;
}

Dim number(Number value) { return {.size = value}; }

Number sum(Int a, Int b) { return __builtin_add_overflow(a, b, &a) ? Number{} : a; }
Number difference(Int a, Int b) { return __builtin_sub_overflow(a, b, &a) ? Number{} : a; }
Number product(Int a, Int b) { return __builtin_mul_overflow(a, b, &a) ? Number{} : a; }

Dim product_of(const Elements& factors) {
  Number all = 1;
  for (const Dim& factor : factors)
    all = all && factor.size ? product(*all, *factor.size) : Number{};
  return number(all);
}

/// One node to evaluate.
struct Call {
  const Attributes& attributes;
  std::span<const Known* const> inputs;
  /// How many elements the result has.
  std::size_t count;

  [[nodiscard]] bool has(std::size_t input) const {
    return input < inputs.size() && inputs[input] != nullptr;
  }

  /// All unknown if only their number is known.
  [[nodiscard]] Result elements(std::size_t input) const {
    if (!has(input)) return std::nullopt;
    if (inputs[input]->elements) return inputs[input]->elements;
    return tracked_count(inputs[input]->type).transform([](std::size_t n) { return Elements(n); });
  }

  /// The elements of an input of rank 1.
  [[nodiscard]] Result list(std::size_t input) const {
    const bool flat = has(input) && inputs[input]->type.shape.value_or(Shape{}).size() == 1;
    return flat ? elements(input) : std::nullopt;
  }

  /// An input at the size of the result. Only a single element is broadcast.
  [[nodiscard]] Elements spread(std::size_t input) const {
    const Elements own = elements(input).value_or(Elements{});
    return own.size() == count ? own : Elements(count, own.size() == 1 ? own[0] : Dim{});
  }

  [[nodiscard]] Number scalar(std::size_t input) const {
    const Result own = elements(input);
    return own && own->size() == 1 ? own->front().size : std::nullopt;
  }

  [[nodiscard]] Result each(const auto& element) const {
    Elements result;
    for (std::size_t i = 0; i < count; ++i) result.push_back(element(i));
    return result;
  }
};

Dim at(const Elements& list, Number index) {
  return index >= 0 && *index < std::ssize(list) ? list[*index] : Dim{};
}

Int from_front(Int index, const Elements& list) {
  return index < 0 ? index + std::ssize(list) : index;
}

Result same_elements(const Call& call) { return call.elements(0); }

Result shape(const Call& call) {
  if (!call.has(0) || !call.inputs[0]->type.shape) return std::nullopt;
  const Shape& dims = *call.inputs[0]->type.shape;
  const Int* stated = std::get_if<Int>(call.attributes.find("start"));
  const Int start = std::max<Int>(from_front(stated == nullptr ? 0 : *stated, dims), 0);
  return call.each([&](std::size_t i) { return at(dims, sum(start, static_cast<Int>(i))); });
}

Result size(const Call& call) {
  if (!call.has(0) || !call.inputs[0]->type.shape) return std::nullopt;
  return Elements{product_of(*call.inputs[0]->type.shape)};
}

Result concat(const Call& call) {
  Elements all;
  for (std::size_t input = 0; input < call.inputs.size(); ++input) {
    const Result part = call.list(input);
    if (!part) return std::nullopt;
    all.insert(all.end(), part->begin(), part->end());
  }
  return all;
}

Result gather(const Call& call) {
  const Result data = call.list(0);
  const Elements indices = call.spread(1);
  if (!data) return std::nullopt;
  return call.each([&](std::size_t i) {
    return at(*data, indices[i].size.transform([&](Int n) { return from_front(n, *data); }));
  });
}

Result slice(const Call& call) {
  const Result data = call.list(0);
  const auto* starts = std::get_if<std::vector<Int>>(call.attributes.find("starts"));
  const Number start = starts != nullptr && starts->size() == 1 ? starts->front() : call.scalar(1);
  const Number step = call.has(4) ? call.scalar(4) : 1;
  if (!data || data->empty() || !start || !step) return std::nullopt;
  // The inferred type has already accounted for the end.
  Number next = std::clamp<Int>(from_front(*start, *data), 0, std::ssize(*data) - 1);
  return call.each([&](std::size_t /*i*/) {
    return at(*data, std::exchange(next, next ? sum(*next, *step) : next));
  });
}

Result range(const Call& call) {
  Number next = call.scalar(0);
  const Number step = call.scalar(2);
  if (!step) return std::nullopt;
  return call.each([&](std::size_t /*i*/) {
    return number(std::exchange(next, next ? sum(*next, *step) : next));
  });
}

Result constant_of_shape(const Call& call) {
  const auto* value = std::get_if<Tensor>(call.attributes.find("value"));
  const Result fill = value == nullptr ? std::nullopt : elements_of(*value);
  return fill && fill->size() == 1 ? Result(Elements(call.count, fill->front())) : std::nullopt;
}

Result reduce_product(const Call& call) {
  return call.elements(0).transform([](const Elements& all) { return Elements{product_of(all)}; });
}

Result where(const Call& call) {
  const Elements test = call.spread(0);
  const Elements yes = call.spread(1);
  const Elements no = call.spread(2);
  return call.each([&](std::size_t i) {
    if (!test[i].size) return Dim{};
    return test[i].size == 0 ? no[i] : yes[i];
  });
}

/// A dimension is never negative, which settles the `shape == -1` ahead of an exported Expand.
Result equal(const Call& call) {
  const Elements a = call.spread(0);
  const Elements b = call.spread(1);
  const auto differ = [](const Dim& x, const Dim& y) {
    return !x.symbol.empty() && y.size.value_or(0) < 0;
  };
  return call.each([&](std::size_t i) {
    if (a[i].size && b[i].size) return number(a[i].size == b[i].size ? 1 : 0);
    return differ(a[i], b[i]) || differ(b[i], a[i]) ? number(0) : Dim{};
  });
}

using Rule = Result (*)(const Call&);
using Arithmetic = Number (*)(Int, Int);

const std::map<std::string_view, Rule>& rules() {
  static const std::map<std::string_view, Rule> all{
      {"Cast", same_elements},
      {"Concat", concat},
      {"ConstantOfShape", constant_of_shape},
      {"Equal", equal},
      {"Expand", [](const Call& call) -> Result { return call.spread(0); }},
      {"Flatten", same_elements},
      {"Gather", gather},
      {"Identity", same_elements},
      {"Range", range},
      {"ReduceProd", reduce_product},
      {"Reshape", same_elements},
      {"Shape", shape},
      {"Size", size},
      {"Slice", slice},
      {"Squeeze", same_elements},
      {"Unsqueeze", same_elements},
      {"Where", where},
  };
  return all;
}

/// An operator with one input gets it twice. Runtimes differ on dividing negative numbers.
const std::map<std::string_view, Arithmetic>& arithmetic() {
  static const std::map<std::string_view, Arithmetic> all{
      {"Abs", [](Int a, Int) { return a < 0 ? difference(0, a) : a; }},
      {"Add", sum},
      {"And", [](Int a, Int b) -> Number { return a != 0 && b != 0; }},
      {"Div", [](Int a, Int b) { return a >= 0 && b > 0 ? a / b : Number{}; }},
      {"Greater", [](Int a, Int b) -> Number { return a > b; }},
      {"GreaterOrEqual", [](Int a, Int b) -> Number { return a >= b; }},
      {"Less", [](Int a, Int b) -> Number { return a < b; }},
      {"LessOrEqual", [](Int a, Int b) -> Number { return a <= b; }},
      {"Max", [](Int a, Int b) -> Number { return std::max(a, b); }},
      {"Min", [](Int a, Int b) -> Number { return std::min(a, b); }},
      {"Mod", [](Int a, Int b) { return a >= 0 && b > 0 ? a % b : Number{}; }},
      {"Mul", product},
      {"Neg", [](Int a, Int) { return difference(0, a); }},
      {"Not", [](Int a, Int) -> Number { return a == 0; }},
      {"Or", [](Int a, Int b) -> Number { return a != 0 || b != 0; }},
      {"Sub", difference},
  };
  return all;
}

Result run(std::string_view op, const Call& call) {
  if (const auto rule = rules().find(op); rule != rules().end()) return rule->second(call);
  const auto operation = arithmetic().find(op);
  if (operation == arithmetic().end() || call.inputs.size() > 2) return std::nullopt;
  const Elements a = call.spread(0);
  const Elements b = call.spread(call.inputs.size() - 1);
  return call.each([&](std::size_t i) {
    return a[i].size && b[i].size ? number(operation->second(*a[i].size, *b[i].size)) : Dim{};
  });
}

}  // namespace

std::optional<Elements> elements_of(const Tensor& tensor) {
  const auto count = tracked_count(tensor.type());
  const std::size_t width = width_of(tensor.type());
  if (!count || tensor.external() != nullptr || tensor.bytes().size() != *count * width) {
    return std::nullopt;
  }
  Elements elements;
  for (std::size_t i = 0; i < *count; ++i) {
    Int value = 0;
    std::memcpy(&value, &tensor.bytes()[i * width], width);
    elements.push_back(number(width == 4 ? static_cast<std::int32_t>(value) : value));
  }
  return elements;
}

std::optional<Tensor> tensor_of(const Known& known) {
  if (!known.elements) return std::nullopt;
  std::string bytes;
  for (const Dim& element : *known.elements) {
    if (!element.size) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&*element.size), width_of(known.type));
  }
  return Tensor(known.type, std::move(bytes));
}

std::optional<Elements> evaluate(const Operator& op, const Attributes& attributes,
                                 std::span<const Known* const> inputs, const Type& result) {
  const auto count = tracked_count(result);
  if (!count || !op.domain.empty()) return std::nullopt;
  Result elements = run(op.name, {.attributes = attributes, .inputs = inputs, .count = *count});
  if (!elements || elements->size() != *count) return std::nullopt;
  for (Dim& element : *elements) {
    if (result.element == ElementType::boolean) {
      element = number(element.size.transform([](Int value) -> Int { return value != 0; }));
    } else if (result.element == ElementType::int32 &&
               !std::in_range<std::int32_t>(element.size.value_or(0))) {
      element = {};
    }
  }
  return elements;
}

}  // namespace dagcut::onnx_io
