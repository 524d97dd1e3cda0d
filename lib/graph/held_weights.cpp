#include "dagcut/graph/held_weights.hpp"

#include <algorithm>
#include <limits>

namespace dagcut {

std::uint64_t held_weight_bytes(const Operator& op) noexcept {
  const auto* bytes = std::get_if<std::int64_t>(op.defaults.find(held_weights_attribute));
  return bytes != nullptr && *bytes > 0 ? *bytes : 0;
}

std::uint64_t held_weight_bytes(const Graph& body) {
  constexpr std::uint64_t most = std::numeric_limits<std::int64_t>::max();
  std::uint64_t bytes = 0;
  const auto add = [&](std::uint64_t more) { bytes += std::min(more, most - bytes); };
  for (const ValueId value : body.values()) {
    const bool is_own = body.origin(value) == Origin::weight || body.producer(value);
    if (is_own && body.is_weight(value)) add(size_of(body.type(value)).bytes);
  }
  for (const NodeId node : body.nodes()) add(held_weight_bytes(body.op(node)));
  for (const Body& inner : body.data().bodies) add(held_weight_bytes(inner.graph));
  return bytes;
}

}  // namespace dagcut
