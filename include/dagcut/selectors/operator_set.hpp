#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dagcut/selectors/constraints.hpp"

namespace dagcut {

/// Operators that a backend runs one at a time, and the conditions under which it does.
/// The name "Gelu" matches in any domain, and "com.microsoft.Gelu" in that one.
struct OperatorSet {
  std::vector<std::string> names{};
  /// Accept all operators but `names`, and but custom ones with bodies, whose runtime may rely on
  /// their exact form.
  bool all_but = false;
  /// For every operator. Reasons call them "defaults.<name>".
  Constraints defaults{};
  /// For one operator. Each replaces the default of the same name, and one without a `holds` only
  /// removes it. Reasons call them "op.<operator>.<name>".
  std::map<std::string, Constraints, std::less<>> constraints{};
};

}  // namespace dagcut
