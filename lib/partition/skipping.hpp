#pragma once

#include <optional>

#include "dagcut/partition/backend.hpp"
#include "dagcut/partition/reason.hpp"

namespace dagcut {

/// Whether the attributes `enable`, `device` and `inference_only` of a backend or a property let
/// it run. Each function here throws Error if one of them has the wrong type.
[[nodiscard]] bool allows(const Attributes& attributes, const Attributes& options);

/// Whether a run with these options calls on the property.
[[nodiscard]] inline bool runs(const Backend& backend, const Property& property,
                               const Attributes& options) {
  return allows(backend.attributes, options) && allows(property.attributes, options);
}

/// If it does not: a failed constraint, named after the attribute.
[[nodiscard]] std::optional<Reason> why_skipped(const Backend& backend, const Property& property,
                                                const Attributes& options);

}  // namespace dagcut
