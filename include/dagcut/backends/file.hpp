#pragma once

#include <filesystem>
#include <string_view>

#include "dagcut/partition/backend.hpp"

// Backends described in TOML. docs/backend-files.md gives the keys.

namespace dagcut {

/// A backend with one RepertoireProperty.
/// Throws Error, naming the file, the line and the way out.
[[nodiscard]] Backend read_backend_file(const std::filesystem::path& path);

/// The same for text in memory. Errors call it `source`.
[[nodiscard]] Backend parse_backend_file(std::string_view text, std::string_view source);

}  // namespace dagcut
