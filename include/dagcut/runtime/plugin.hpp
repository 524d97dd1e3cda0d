#pragma once

#include <filesystem>
#include <string_view>

#include "dagcut/partition/backend.hpp"

struct DagcutPlugin;

namespace dagcut {

/// Loads a shared library that implements dagcut/c/plugin.h, and opens a new backend from it.
/// This runs the library's code, so pass only a path that the user named. The path is taken as it
/// stands, never searched for, and the library stays loaded until the process ends.
///
/// Throws Error, naming the file, if it is missing or cannot be loaded, lacks `dagcut_plugin`, or
/// has a table of another version or one too short for its version.
[[nodiscard]] Backend load_plugin(const std::filesystem::path& path);

/// The same for libdagcut-`name`.so, which the dynamic loader searches for as for any library.
[[nodiscard]] Backend load_shipped_plugin(std::string_view name);

/// The same for a plugin that is already in the process.
[[nodiscard]] Backend open_plugin(const DagcutPlugin* plugin);

}  // namespace dagcut
