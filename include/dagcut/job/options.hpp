#pragma once

#include <span>
#include <string_view>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// The attribute in which a backend lists the keys of the caller's options that it reads, beyond
/// dagcut's own: `device`, `training`, `refine`, `relax` and `profile`. A backend without it may
/// read any. Either way its hooks and its compiler get all the options.
inline constexpr std::string_view options_attribute = "options";

/// For options that a person typed. If every backend lists its options, throws Error for a key
/// that none reads, and for a `relax` that names none of their constraints.
void require_known_options(std::span<const Backend> backends, const Attributes& options);

}  // namespace dagcut
