#pragma once

#include "dagcut/partition/property.hpp"

#include "partition/mirrored_scopes.hpp"

namespace dagcut {

/// Asks the property which operands need a producer of their own. No copies if none does.
[[nodiscard]] Duplication plan_duplication(const MirroredScopes& graph, CreateProperty& property);

}  // namespace dagcut
