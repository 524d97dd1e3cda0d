#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/selectors/constraints.hpp"
#include "dagcut/support/error.hpp"

namespace dagcut {

/// Nodes that a backend runs together. A match is taken whole or not at all, and only the last
/// step's results may be needed outside it.
///
/// A step reads `name = Op|Other?(operand, ...)`. The name defaults to the operators' text, `|`
/// separates alternatives, and `?` makes the step optional.
class Pattern {
 public:
  struct Operand {
    enum class Kind : std::uint8_t {
      any,     ///< `_`
      value,   ///< Any other name. Each use of it is the same value.
      step,    ///< An earlier step's name, or `name.1` for its second output.
      number,  ///< A weight of one element, equal to this up to its precision.
    };

    Kind kind = Kind::any;
    std::string name{};
    std::size_t step = 0;
    /// Nothing means any of the step's outputs.
    std::optional<std::uint32_t> output{};
    double number = 0;
  };

  enum class Inputs : std::uint8_t {
    exactly,   ///< The operands are all the inputs, in order.
    at_least,  ///< More may follow: `...`.
    anywhere,  ///< The one operand is any of the inputs, as in a chain.
  };

  struct Step {
    std::string name{};
    std::vector<std::string> operators{};
    /// A step that is skipped stands for its first operand.
    bool optional = false;
    std::vector<Operand> operands{};
    Inputs inputs = Inputs::at_least;
    Constraints constraints{};
    bool may_escape = false;
  };

  /// Each step reads a result of the one before it, at any input, and lists no operands:
  /// `{"Conv", "BatchNormalization", "act = Relu|Clip?"}`. Throws PatternError.
  [[nodiscard]] static Pattern chain(std::string name, const std::vector<std::string>& steps);

  /// Steps list their operands, and all lead to the last one:
  /// `{"gate = Sigmoid(x)", "Mul(x, gate)"}`. Throws PatternError.
  [[nodiscard]] static Pattern branching(std::string name, const std::vector<std::string>& steps);

  // These two throw Error, with the nearest name, if there is no such step.

  /// Reasons call the constraints "pattern.<pattern>.where.<step>.<name>".
  Pattern& where(std::string_view step, const Constraints& constraints);
  /// Lets nodes outside the match, or the graph's outputs, use the step's results.
  Pattern& may_escape(std::string_view step);

  /// Replaces the operators whose inputs, where there are two, match in either order. By default
  /// they are ONNX's: Add, Mul, Max, And and the like.
  Pattern& set_commutative(std::vector<std::string> operators);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::span<const Step> steps() const noexcept { return steps_; }
  [[nodiscard]] const std::vector<std::string>& commutative() const noexcept {
    return commutative_;
  }

 private:
  Pattern(std::string name, std::vector<Step> steps);

  Step& step_named(std::string_view step);

  std::string name_;
  std::vector<Step> steps_;
  std::vector<std::string> commutative_;
};

/// A malformed pattern.
class PatternError : public Error {
 public:
  PatternError(const Error& error, std::size_t step) noexcept : Error(error), step_(step) {}

  /// The position of the step at fault; 0 if the whole pattern is.
  [[nodiscard]] std::size_t step() const noexcept { return step_; }

 private:
  std::size_t step_;
};

}  // namespace dagcut
