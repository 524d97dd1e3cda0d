#pragma once

#include <vector>

#include "dagcut/partition/selector.hpp"

// Selectors made of selectors. If all the parts judge nodes alone, so does the whole.
// Each function makes one selector of each part to find that out, and throws Error if it gets none.

namespace dagcut {

/// Takes a node if every part does. The parts' filters run until none drops anything more.
[[nodiscard]] SelectorFactory all_of(const std::vector<SelectorFactory>& parts);

/// The first part that accepts a seed grows its region. Beside stateful parts, one that judges
/// nodes alone takes only the seed, so list it last.
[[nodiscard]] SelectorFactory any_of(const std::vector<SelectorFactory>& parts);

/// Takes the nodes that no part accepts. Throws Error unless all parts judge nodes alone.
[[nodiscard]] SelectorFactory none_of(const std::vector<SelectorFactory>& parts);

}  // namespace dagcut
