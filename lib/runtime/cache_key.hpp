#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// An xxHash3 of 128 bits, most significant byte first. It guards against accidents, not forgery.
using Digest = std::array<std::uint8_t, 16>;

[[nodiscard]] Digest digest_of(std::string_view bytes) noexcept;

/// Covers all that a compiler may look at: operators, attributes, wiring, types, the contents of
/// weights, the backend's name and version, and the options. It leaves out names, paths, payloads,
/// the numbering of values, and the order of attributes and options.
///
/// Cost: linear in the subgraph and its weights, which it reads.
[[nodiscard]] Digest cache_key(const Backend& backend, const Graph& subgraph,
                               const Attributes& options);

}  // namespace dagcut
