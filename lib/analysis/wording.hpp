#pragma once

#include <string>

#include "dagcut/analysis/explanation.hpp"

// Phrases that the text and the reports share. Each is safe to print.

namespace dagcut {

/// "constraint failed (op.Conv.rank)".
[[nodiscard]] std::string heading_of(ReasonKind kind, std::string_view constraint);

/// The heading, then the particulars.
[[nodiscard]] std::string to_text(const Reason& reason);

/// "A", "A and B", "A, B and C".
[[nodiscard]] std::string listed_with_and(std::span<const std::string> names);

}  // namespace dagcut
