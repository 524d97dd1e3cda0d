#pragma once

#include <string>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// The backend that a user means by `name`: the one in a file that ends in ".toml", the plugin at
/// any other path with a '.' or a '/', or else one from the registry. Loading a plugin runs its
/// code, so `name` must never come from a model or a plan. Throws Error.
[[nodiscard]] Backend load_backend(const std::string& name);

}  // namespace dagcut
