#include "analysis/check/generator.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <utility>

#include "dagcut/selectors/repertoire.hpp"

#include "analysis/check/signatures.hpp"

namespace dagcut::check {
namespace {

constexpr std::string_view quantise_op = "QuantizeLinear";
constexpr std::string_view dequantise_op = "DequantizeLinear";
/// An operator that no backend lists.
constexpr std::string_view host_op = "check.Host";
constexpr std::array common_ops{"Relu", "Sigmoid", "Add", "Mul", "MatMul", "Conv"};
constexpr std::int64_t extent = 4;

/// A word for each node: `o` for the backend's own, `h` for the host's, and their capitals for one
/// inside an If. Then what it reads: `x`, `y`, the weight `w`, the Constant `k`, or an earlier node
/// by its number in base 16. With `!`, its result is an output although it is read.
constexpr std::array hard_wirings{
    "ox",                                                  // One node.
    "oyx o0y o1w",                                         // A repeated input.
    "oxx o00",                                             // One value at two operands.
    "ox! o0 h0 h0",                                        // An output read inside and outside.
    "ox h0 o01",                                           // A cycle around a host node.
    "ox oy h0 h1 o03 o12",                                 // Legal alone, cyclic together.
    "ox h0 o01 o02 ox o40 o53 h4 o75 o86 o89 ox ob8 oca",  // The same, more tangled.
    "ox H0 o01",                                           // A cycle through a capture.
    "ox h0 o01 o2 h3 o34 o5 h6 o67",                       // A ladder.
    "ox h0 oy o21 h2 o4",                                  // The minimum cuts a legal region.
    "oxk h0 o1k",                                          // A shared constant.
    "oxw oyw",                                             // Weights do not connect.
    "ow o0x",                                              // Computed from weights alone.
    "ox o0 o0 o12",                                        // A diamond.
    "hx O0w o1",                                           // Control flow taken whole.
    "ox o0 H01",                                           // Read only by a body.
};

Operator operator_named(std::string_view full_name) {
  const std::size_t dot = full_name.rfind('.');
  if (dot == std::string_view::npos) return {.name = std::string(full_name), .version = 21};
  return {std::string(full_name.substr(dot + 1)), std::string(full_name.substr(0, dot)), 1};
}

/// Whether the input can be any earlier result.
bool takes_data(char input) { return std::string_view("xXem").contains(input); }

bool is_spatial(const std::string& op) {
  const Signature* signature = signature_of(op);
  return signature != nullptr && signature->spatial;
}

/// Every element is `number`; in the elements that C++ lacks, 0.
Tensor filled(const Type& type, double number) {
  const auto repeated = [&]<class T>(T element) {
    return Tensor::of<T>(type, std::vector<T>(size_of(type).bytes / sizeof(T), element));
  };
  if (type.element == ElementType::float32) return repeated(static_cast<float>(number));
  if (type.element == ElementType::int64) return repeated(static_cast<std::int64_t>(number));
  if (type.element == ElementType::int32) return repeated(static_cast<std::int32_t>(number));
  return repeated(static_cast<std::int8_t>(type.element == ElementType::int8 ? number : 0));
}

}  // namespace

/// Draws one graph, all of whose data has one type.
class Generator::Artist {
 public:
  Artist(const Generator& generator, std::uint64_t seed, std::uint64_t number)
      : generator_(generator), random_(seed * 0x9E3779B97F4A7C15 + number) {
    // With few operators in each graph, any given run of them is likely in some.
    for (std::size_t count = 1 + below(5); count > 0; --count) {
      palette_.push_back(pick(generator.operators_));
    }
    if (!generator.patterns_.empty() && chance(60)) pattern_ = &pick(generator.patterns_);
    quantised_ = generator.quantises_ && chance(70);
    choose_type();
    if (chance(25)) sketch_.grouping = Grouping{static_cast<std::uint8_t>(below(3))};
  }

  Sketch scribble() && {
    for (const std::size_t size = 2 + below(quantised_ ? 40 : 20); sketch_.nodes.size() < size;) {
      if (pattern_ != nullptr && chance(40)) {
        plant(*pattern_);
      } else if (chance(20)) {
        results_.append_range(apply(chance(50) ? host_op : pick(common_ops), {}));
      } else {
        // Drawn apart, as compilers evaluate arguments in different orders.
        const bool in_branches = chance(4);
        results_.append_range(apply(pick(palette_), {}, in_branches));
      }
      if (chance(8)) sketch_.values[pick(results_)].exposed = true;
    }
    return std::move(sketch_);
  }

  Sketch trace(std::string_view wiring) && {
    std::map<char, ValueId> known{{'x', new_input()}, {'y', new_input()}};
    known['w'] = weight({extent}, 1);
    known['k'] = weight({extent}, 1);
    sketch_.values[known['w']].from_node = false;
    sketch_.values[known['k']].from_node = true;
    for (std::size_t number = 0; const auto letters : std::views::split(wiring, ' ')) {
      const std::string_view word(letters);
      std::vector<ValueId> operands;
      for (const char name : word.substr(1, word.find('!') - 1)) operands.push_back(known.at(name));
      const bool own = word[0] == 'o' || word[0] == 'O';
      const std::string_view op = own ? own_operator(operands.size()) : host_op;
      const ValueId result = apply(op, operands, word[0] == 'O' || word[0] == 'H').front();
      sketch_.values[result].exposed = word.ends_with('!');
      known["0123456789abcdef"[number++]] = result;
    }
    return std::move(sketch_);
  }

 private:
  // The standard's distributions differ between libraries, and a seed must give the same graphs.
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool chance(std::size_t percent) { return below(100) < percent; }
  template <class Items>
  const Items::value_type& pick(const Items& items) {
    return items[below(items.size())];
  }

  void choose_type() {
    using enum ElementType;
    const bool plain = quantised_ || chance(70);
    element_ = plain ? float32 : pick(std::array{float16, bfloat16, int8, int32, int64});
    const bool images = chance(60) || std::ranges::any_of(generator_.operators_, is_spatial);
    data_ = Type::tensor(element_, std::vector(images ? 4 : 2 + below(2), extent));
    if (chance(12)) data_.shape->front() = {.symbol = "batch"};
    if (chance(4)) data_.shape.reset();
    if (!quantised_ && chance(3)) data_ = {};
  }

  /// One of the backend's with room for `count` data inputs, or else the host's.
  std::string_view own_operator(std::size_t count) {
    const auto fits = [&](const std::string& op) {
      const Signature* signature = signature_of(op);
      return signature == nullptr ||
             std::cmp_greater_equal(std::ranges::count_if(signature->inputs, takes_data), count);
    };
    for (const auto* list : {&std::as_const(palette_), &generator_.operators_}) {
      const std::vector<std::string_view> fitting(std::from_range, std::views::filter(*list, fits));
      if (!fitting.empty()) return pick(fitting);
    }
    return host_op;
  }

  ValueId data_of(ElementType element) {
    Type type = data_;
    if (type.is_tensor()) type.element = element;
    return sketch_.values.add({std::move(type)});
  }

  /// In a quantised graph, all that passes between operators is int8.
  ValueId new_input() { return data_of(quantised_ ? ElementType::int8 : element_); }

  ValueId weight(const std::vector<std::int64_t>& sizes, double number,
                 std::optional<ElementType> element = {}) {
    const Type type = Type::tensor(element.value_or(element_), sizes);
    return sketch_.values.add({type, filled(type, number), chance(10)});
  }

  /// Usually the latest result, so that chains are common.
  ValueId earlier(std::size_t percent_latest) {
    if (results_.empty() || chance(12)) return results_.emplace_back(new_input());
    return chance(percent_latest) ? results_.back() : pick(results_);
  }

  /// An input of the kind that Signature calls `letter`.
  ValueId invent(char letter, const Attributes& attributes, bool first) {
    const auto stored = quantised_ ? ElementType::int8 : element_;
    switch (letter | ' ') {
      case 'e':
        return chance(50) ? earlier(10) : weight({extent}, 1, stored);
      case 'm':
        return chance(30) ? earlier(10) : weight({extent, extent}, 1, stored);
      case 'k': {
        const auto size = attributes.get<std::vector<std::int64_t>>("kernel_shape").front();
        return weight({extent, extent, size, size}, 1, stored);
      }
      case 'v':
        return weight({extent}, 1);
      case 's':
        return weight({}, 0.5);
      case 'i':
        return weight({1}, 1, ElementType::int64);
      case 'z':
        return weight({}, 0, ElementType::int8);
      case 'b':
        return data_of(ElementType::boolean);
      case 'q':
        return quantised_ ? earlier(70) : data_of(ElementType::int8);
      default:
        return earlier(first ? 70 : 10);
    }
  }

  /// Adds a node. `given` fill its data inputs in order, or with `in_place` all of its inputs;
  /// those that are `omitted` or missing are invented.
  std::vector<ValueId> add(std::string_view op, std::span<const ValueId> given, bool in_place) {
    Sketch::Node node{.op = operator_named(op)};
    const std::string any_inputs(given.empty() ? 1 + below(2) : given.size(), 'x');
    const Signature* known = signature_of(node.op.name);
    const Signature signature = known != nullptr ? *known : Signature{.inputs = any_inputs};
    node.op.defaults = signature.defaults;
    if (!signature.attributes.empty()) node.attributes = pick(signature.attributes);
    for (const char letter : signature.inputs) {
      ValueId value = omitted;
      if (!given.empty() && (in_place || takes_data(letter))) {
        value = given.front();
        given = given.subspan(1);
      }
      if (value == omitted && (letter >= 'a' || (letter != 'X' && chance(60)))) {
        value = invent(letter, node.attributes, node.inputs.empty());
      }
      node.inputs.push_back(op == dequantise_op || letter == 'z' ? value : dequantised(value));
    }
    while (node.inputs.back() == omitted) node.inputs.pop_back();
    for (std::size_t i = 0; i < signature.outputs; ++i) {
      node.outputs.push_back(data_of(op == quantise_op ? ElementType::int8 : element_));
    }
    return sketch_.nodes.emplace_back(std::move(node)).outputs;
  }

  /// Adds a QuantizeLinear or a DequantizeLinear. All have the same scale and zero point.
  ValueId convert(std::string_view op, ValueId value, ElementType to) {
    if (!quantisation_) quantisation_ = {weight({}, 0.5), weight({}, 0, ElementType::int8)};
    Type type = sketch_.values[value].type;
    type.element = to;
    Sketch::Node node{.op = operator_named(op),
                      .inputs = {value, quantisation_->first, quantisation_->second},
                      .outputs = {sketch_.values.add({std::move(type)})}};
    node.op.defaults = signature_of(op)->defaults;
    return sketch_.nodes.emplace_back(std::move(node)).outputs.front();
  }

  /// Now and then two readers share one DequantizeLinear.
  ValueId dequantised(ValueId value) {
    if (!quantised_ || value == omitted ||
        sketch_.values[value].type.element != ElementType::int8) {
      return value;
    }
    if (!floats_.contains(value) || chance(60)) {
      floats_[value] = convert(dequantise_op, value, element_);
    }
    return floats_[value];
  }

  std::vector<ValueId> quantised(std::vector<ValueId> values) {
    if (!quantised_) return values;
    for (ValueId& value : values) value = convert(quantise_op, value, ElementType::int8);
    return values;
  }

  std::vector<ValueId> apply(std::string_view op, const std::vector<ValueId>& operands,
                             bool in_branches = false) {
    auto results = add(op, operands, false);
    if (in_branches) {
      sketch_.nodes.back().condition = sketch_.values.add({Type::tensor(ElementType::boolean, {})});
    }
    return quantised(std::move(results));
  }

  void plant(const Pattern& pattern) {
    using Kind = Pattern::Operand::Kind;
    std::map<std::string, ValueId> shared;
    std::vector<std::vector<ValueId>> made;
    const auto value_of = [&](const Pattern::Operand& operand) {
      if (operand.kind == Kind::any) return omitted;
      if (operand.kind == Kind::number) return weight({}, operand.number);
      if (operand.kind == Kind::step) {
        const auto& results = made[operand.step];
        return results[std::min<std::size_t>(operand.output.value_or(0), results.size() - 1)];
      }
      if (!shared.contains(operand.name)) shared[operand.name] = dequantised(earlier(50));
      return shared[operand.name];
    };
    for (const Pattern::Step& step : pattern.steps()) {
      std::vector operands(std::from_range, std::views::transform(step.operands, value_of));
      if (step.optional && chance(35)) {
        made.push_back({operands.empty() || operands[0] == omitted ? earlier(70) : operands[0]});
      } else {
        made.push_back(add(pick(step.operators), operands, true));
      }
      // Sometimes a later node reads an inner value, which should spoil the match.
      if (!quantised_ && chance(5)) results_.push_back(made.back().front());
    }
    results_.append_range(quantised(made.back()));
  }

  const Generator& generator_;
  std::mt19937_64 random_;
  std::vector<std::string> palette_;
  const Pattern* pattern_ = nullptr;
  bool quantised_ = false;
  ElementType element_{};
  Type data_;

  Sketch sketch_;
  /// What later nodes may read.
  std::vector<ValueId> results_;
  std::optional<std::pair<ValueId, ValueId>> quantisation_;
  std::map<ValueId, ValueId> floats_;
};

Generator::Generator(const Backend& backend) : operators_(backend.operators) {
  const auto lists = [&](std::string_view op) {
    return std::ranges::contains(backend.operators, op);
  };
  quantises_ = lists(quantise_op) || lists(dequantise_op);
  // These are made where they belong, or in the case of loops, not at all.
  constexpr std::array<std::string_view, 6> apart{"Constant", "If",        "Loop",
                                                  "Scan",     quantise_op, dequantise_op};
  std::erase_if(operators_, [&](const auto& op) { return std::ranges::contains(apart, op); });
  if (operators_.empty()) operators_.assign_range(common_ops);

  for (const Pattern& idiom : idioms()) {
    const auto is_listed = [&](const Pattern::Step& step) {
      return step.optional || std::ranges::any_of(step.operators, lists);
    };
    if (std::ranges::all_of(idiom.steps(), is_listed)) patterns_.push_back(idiom);
  }
  for (const auto& property : backend.properties) {
    if (const auto* own = dynamic_cast<const RepertoireProperty*>(property.get())) {
      patterns_.append_range(own->repertoire().patterns);
    }
  }
}

std::vector<Sketch> Generator::hard_shapes(std::uint64_t seed) const {
  constexpr int fillings = 6;
  std::vector<Sketch> sketches;
  for (const std::string_view wiring : hard_wirings) {
    for (int filling = 0; filling < fillings; ++filling) {
      sketches.push_back(Artist(*this, ~seed, sketches.size()).trace(wiring));
    }
  }
  return sketches;
}

Sketch Generator::random_graph(std::uint64_t seed, std::uint64_t number) const {
  return Artist(*this, seed, number).scribble();
}

}  // namespace dagcut::check
