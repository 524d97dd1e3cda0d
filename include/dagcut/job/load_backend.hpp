#pragma once

#include <string>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// The backend that a user means by `name`: the one in a file that ends in ".toml", or else one
/// from the registry. Throws Error.
[[nodiscard]] Backend load_backend(const std::string& name);

}  // namespace dagcut
