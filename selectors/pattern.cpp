#include "dagcut/selectors/pattern.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

using Operand = Pattern::Operand;
using Steps = std::vector<Pattern::Step>;

constexpr std::string_view syntax_help =
    "a step reads 'name = Op|Other?(operand, ...)', where all but the operator is optional";

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

bool is_identifier(std::string_view word) {
  return !word.contains('.') && !std::string_view("0123456789+-").contains(word.front());
}

/// Reads one step, whose operands may name `earlier` ones.
class StepParser {
 public:
  StepParser(std::string_view text, const Steps& earlier) : rest_(text), earlier_(&earlier) {}

  Pattern::Step parse() {
    Pattern::Step step;
    std::string_view first = word("an operator");
    if (eat('=')) {
      if (!is_identifier(first) || first == "_")
        fail_with(in_quotes(first) + " cannot name a step");
      if (find_step(first)) fail_with("an earlier step is named " + in_quotes(first));
      step.name = std::exchange(first, word("an operator"));
    }
    step.operators.emplace_back(first);
    while (eat('|')) step.operators.emplace_back(word("an operator"));
    step.optional = eat('?');
    if (eat('(')) read_operands(step);
    skip_spaces();
    if (!rest_.empty()) fail_to_find("the end of the step");
    if (step.name.empty()) step.name = unused_name(fmt::to_string(fmt::join(step.operators, "|")));
    return step;
  }

 private:
  [[noreturn]] static void fail_with(const std::string& cause) {
    throw Error(cause, std::string(syntax_help));
  }
  [[noreturn]] void fail_to_find(std::string_view wanted) const {
    fail_with(fmt::format("expected {}, but found {}", wanted,
                          rest_.empty() ? "nothing" : in_quotes(rest_)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool eat(char symbol) {
    skip_spaces();
    const bool found = rest_.starts_with(symbol);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view word(std::string_view wanted) {
    skip_spaces();
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t\r\n=|?(),*[]{}<>!;"));
    if (found.empty()) fail_to_find(wanted);
    rest_.remove_prefix(found.size());
    return found;
  }

  void read_operands(Pattern::Step& step) {
    step.inputs = Pattern::Inputs::exactly;
    if (eat(')')) return;
    do {
      const std::string_view text = word("an operand");
      if (text == "...") {
        step.inputs = Pattern::Inputs::at_least;
        break;
      }
      if (step.operands.size() == limits::pattern_operands) {
        throw Error(fmt::format("a step may list at most {} operands", limits::pattern_operands),
                    "end the list with '...'");
      }
      step.operands.push_back(operand(text));
    } while (eat(','));
    if (!eat(')')) fail_to_find("')'");
  }

  [[nodiscard]] Operand operand(std::string_view text) const {
    if (text == "_") return {};
    if (const auto number = parse_number<double>(text); number && std::isfinite(*number)) {
      return {.kind = Operand::Kind::number, .number = *number};
    }
    const std::string_view name = text.substr(0, text.find('.'));
    const auto output =
        name == text ? 0 : parse_number<std::uint32_t>(text.substr(name.size() + 1));
    if (const auto step = find_step(name); step && output) {
      return {.kind = Operand::Kind::step, .step = *step, .output = output};
    }
    if (!is_identifier(text))
      fail_with(in_quotes(text) + " is not a name, number or step's output");
    return {.kind = Operand::Kind::value, .name = std::string(text)};
  }

  [[nodiscard]] std::optional<std::size_t> find_step(std::string_view name) const {
    const auto found = std::ranges::find(*earlier_, name, &Pattern::Step::name);
    if (found == earlier_->end()) return std::nullopt;
    return found - earlier_->begin();
  }

  [[nodiscard]] std::string unused_name(const std::string& stem) const {
    std::string name = stem;
    for (int count = 2; find_step(name); ++count) name = fmt::format("{}#{}", stem, count);
    return name;
  }

  std::string_view rest_;
  const Steps* earlier_;
};

[[noreturn]] void refuse(std::string_view pattern, std::size_t step, const Error& error) {
  throw PatternError(error.at("pattern " + in_quotes(pattern)), step);
}

Steps parse_steps(std::string_view pattern, const std::vector<std::string>& texts) {
  if (texts.size() > limits::pattern_steps) {
    refuse(pattern, limits::pattern_steps,
           Error(fmt::format("it has more than {} steps", limits::pattern_steps), "split it"));
  }
  Steps steps;
  for (const std::string& text : texts) {
    try {
      steps.push_back(StepParser(text, steps).parse());
    } catch (const Error& error) {
      refuse(pattern, steps.size(), error.at("step " + in_quotes(text)));
    }
  }
  const auto optional =
      static_cast<std::size_t>(std::ranges::count_if(steps, &Pattern::Step::optional));
  if (optional == steps.size()) {
    refuse(pattern, 0, Error("it needs a step that is not optional"));
  }
  if (optional > limits::optional_steps) {
    refuse(pattern, 0,
           Error(fmt::format("it has more than {} optional steps", limits::optional_steps),
                 "write it as several patterns"));
  }
  return steps;
}

/// Catches misspelt and misplaced steps, whose names would otherwise pass for values.
void check_wiring(std::string_view pattern, const Steps& steps) {
  std::vector<std::string_view> values;
  std::vector<bool> is_read(steps.size());
  for (const auto& [index, step] : std::views::enumerate(steps)) {
    for (const Operand& operand : step.operands) {
      if (operand.kind == Operand::Kind::step) is_read[operand.step] = true;
      if (operand.kind == Operand::Kind::value) values.push_back(operand.name);
    }
    if (std::ranges::contains(values, step.name)) {
      refuse(pattern, index,
             Error(fmt::format("step {} is read before it is defined", in_quotes(step.name)),
                   "list each step before those that read it"));
    }
  }
  for (std::size_t index = 0; index + 1 < steps.size(); ++index) {
    if (is_read[index]) continue;
    const auto nearest = nearest_name(steps[index].name, values);
    refuse(pattern, index,
           Error(fmt::format("no later step reads step {}", in_quotes(steps[index].name)),
                 "every step must lead to the last one" +
                     (nearest ? "; the nearest operand is " + in_quotes(*nearest) : "")));
  }
}

}  // namespace

Pattern::Pattern(std::string name, std::vector<Step> steps)
    : name_(std::move(name)),
      steps_(std::move(steps)),
      commutative_{"Add",  "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Max",
                   "Mean", "Min", "Mul",        "Or",        "Sum",        "Xor"} {}

Pattern Pattern::chain(std::string name, const std::vector<std::string>& steps) {
  Steps parsed = parse_steps(name, steps);
  for (std::size_t index = 0; index < parsed.size(); ++index) {
    if (steps[index].contains('(')) {
      refuse(name, index,
             Error(fmt::format("step {} of a chain lists operands", in_quotes(steps[index])),
                   "only the steps of a branching pattern do"));
    }
    if (index == 0) continue;
    parsed[index].inputs = Inputs::anywhere;
    parsed[index].operands = {{.kind = Operand::Kind::step, .step = index - 1}};
  }
  return {std::move(name), std::move(parsed)};
}

Pattern Pattern::branching(std::string name, const std::vector<std::string>& steps) {
  Steps parsed = parse_steps(name, steps);
  check_wiring(name, parsed);
  return {std::move(name), std::move(parsed)};
}

Pattern& Pattern::where(std::string_view step, const Constraints& constraints) {
  step_named(step).constraints.append_range(constraints);
  return *this;
}

Pattern& Pattern::may_escape(std::string_view step) {
  step_named(step).may_escape = true;
  return *this;
}

Pattern& Pattern::set_commutative(std::vector<std::string> operators) {
  commutative_ = std::move(operators);
  return *this;
}

Pattern::Step& Pattern::step_named(std::string_view step) {
  const auto found = std::ranges::find(steps_, step, &Step::name);
  if (found != steps_.end()) return *found;
  throw Error(fmt::format("pattern {} has no step {}", in_quotes(name_), in_quotes(step)),
              "the nearest name is " +
                  in_quotes(*nearest_name(step, steps_ | std::views::transform(&Step::name))));
}

}  // namespace dagcut
