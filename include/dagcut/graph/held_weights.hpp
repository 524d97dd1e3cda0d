#pragma once

#include <cstdint>
#include <string_view>

#include "dagcut/graph/graph.hpp"

// Weights that a node brings along, although they are none of its operands.

namespace dagcut {

/// Among an operator's defaults: the bytes of the weights in the function that it stands for.
/// Readers set it.
inline constexpr std::string_view held_weights_attribute = "__dagcut_weight_bytes__";

[[nodiscard]] std::uint64_t held_weight_bytes(const Operator& op) noexcept;

/// The weights that a body or function stores itself, in its own bodies and in the functions that
/// it calls. Those that it is passed or captures do not count. Linear time.
[[nodiscard]] std::uint64_t held_weight_bytes(const Graph& body);

}  // namespace dagcut
