#pragma once

#include <string>
#include <vector>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// The backend behind `--ops`, named "ops": it accepts the listed operators, and groups them into
/// the fewest subgraphs. "Gelu" matches in any domain, and "com.microsoft.Gelu" in that one.
[[nodiscard]] Backend only_operators(std::vector<std::string> names);

/// The backend behind `--except-ops`: it accepts all other operators, but for custom ones with
/// bodies, whose runtime may rely on their exact form.
[[nodiscard]] Backend all_operators_except(std::vector<std::string> names);

}  // namespace dagcut
