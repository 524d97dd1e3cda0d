#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dagcut/selectors/pattern.hpp"

namespace dagcut::selectors {

/// What one input of a matched node must be. Steps are matched in a fixed order, so it is known
/// beforehand which operand meets a step or value first, and backtracking has nothing to undo.
struct Link {
  enum class Kind : std::uint8_t { any, number, new_step, same_step, new_value, same_value };

  Kind kind = Kind::any;
  /// The position of the step in the variant, or the number of the value.
  std::uint32_t index = 0;
  std::optional<std::uint32_t> output{};
  double number = 0;
};

/// One way to keep or skip a pattern's optional steps.
struct Variant {
  struct Step {
    /// Its position in the pattern.
    std::uint32_t source = 0;
    Pattern::Inputs inputs = Pattern::Inputs::at_least;
    std::vector<Link> links{};
  };

  /// The pattern's last step comes first, and each other after all the steps that read it.
  std::vector<Step> steps{};
  /// The positions of the steps on a longest path back from the first.
  std::vector<std::uint32_t> spine{};
  std::uint32_t value_count = 0;
};

/// Of two variants with as many steps, the one that keeps an earlier step comes first.
[[nodiscard]] std::vector<Variant> variants_of(const Pattern& pattern);

}  // namespace dagcut::selectors
