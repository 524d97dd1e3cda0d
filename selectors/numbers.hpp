#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dagcut/partition/view.hpp"

namespace dagcut::selectors {

/// Whether the type is that of a scalar, or of a tensor whose dimensions are all 1.
[[nodiscard]] bool has_one_element(const Type& type) noexcept;

/// The elements of a constant weight. Nothing for any other value, for complex numbers and
/// strings, and for floats of under 16 bits unless all are zero.
[[nodiscard]] std::optional<std::vector<double>> numbers_in(ValueView value);

/// Whether `value` is a constant weight whose one element is `number`, up to its type's precision
/// and to the five digits that people write.
[[nodiscard]] bool is_number(ValueView value, double number);

}  // namespace dagcut::selectors
