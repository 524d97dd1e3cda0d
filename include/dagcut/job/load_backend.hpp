#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// Whether `load_backend` takes `name` for the path of a backend file or a plugin.
[[nodiscard]] bool names_a_file(std::string_view name);

/// The backend that a user means by `name`: the one in a file that ends in ".toml", the plugin at
/// any other path with a '.' or a '/', or else one from the registry. Loading a plugin runs its
/// code, so `name` must never come from a model or a plan. Throws Error.
[[nodiscard]] Backend load_backend(const std::string& name);

struct BackendListing {
  std::string name{};
  /// If it cannot be made, such as a shipped plugin that is missing, this says why.
  std::string description{};
  /// It has a compiler.
  bool runs = false;
};

/// Makes each backend in the registry, and lists them in alphabetical order.
[[nodiscard]] std::vector<BackendListing> list_backends();

}  // namespace dagcut
