#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/backend.hpp"

// The process's backends by name. All of it is safe to call from any thread.

namespace dagcut {

/// The registry holds factories, so that no two runs share a property's state.
using BackendFactory = std::function<Backend()>;

/// Throws Error, listing the known names, if this one is taken.
void register_backend(const std::string& name, BackendFactory factory);

/// Returns whether it was registered.
bool unregister_backend(std::string_view name);

/// A new backend from the factory, under its registered name.
/// Throws Error, listing the known names, if there is none of that name or two claim it.
[[nodiscard]] Backend make_backend(std::string_view name);

/// In alphabetical order.
[[nodiscard]] std::vector<std::string> backend_names();

namespace detail {
/// Nothing may throw before `main`, so a clash is reported by `make_backend`.
bool register_statically(const char* name, Backend (*factory)()) noexcept;
}  // namespace detail

}  // namespace dagcut

/// At file scope: registers `factory` as `name`, an identifier, before `main` runs.
#define DAGCUT_REGISTER_BACKEND(name, factory) \
  extern "C" const bool dagcut_backend_##name; \
  const bool dagcut_backend_##name = ::dagcut::detail::register_statically(#name, factory)

/// At file scope in a program: keeps the linker from dropping a backend in a static library.
#define DAGCUT_USE_BACKEND(name)               \
  extern "C" const bool dagcut_backend_##name; \
  [[gnu::used]] static const bool* const dagcut_uses_##name = &dagcut_backend_##name
