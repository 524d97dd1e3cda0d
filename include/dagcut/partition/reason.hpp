#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "dagcut/graph/ids.hpp"

namespace dagcut {

enum class ReasonKind : std::uint8_t {
  not_listed,          ///< No selector wanted it, or none said why not.
  constraint,          ///< Its operator is listed, but a condition on it fails.
  pattern_incomplete,  ///< The rest of its pattern is missing, or a filter dropped it.
  cycle,               ///< Its candidate was split to avoid a cycle, and no piece took it.
  body,                ///< An operator in one of its bodies is not accepted.
  custom_body,         ///< It lies in a custom operator's body, which is never entered.
  projection,          ///< It follows a producer that stays on the host.
  pinned,
  devices,
  boundary_type,
  too_large,
  too_heavy,
  too_small,
  too_many,
  declined,
  evicted,
  not_worth_it,
};

/// A few words for a person, such as "operator not listed".
[[nodiscard]] std::string_view name_of(ReasonKind kind) noexcept;

/// Why a node stays on the host, or why a subgraph was split.
struct Reason {
  ReasonKind kind = ReasonKind::not_listed;
  /// The particulars, such as the value that was seen. Not yet made safe for printing.
  std::string detail{};
  /// For `constraint`: a name for the condition, the same for all nodes that fail it.
  std::string constraint{};

  friend bool operator==(const Reason&, const Reason&) = default;
};

using Reasons = std::map<NodeId, Reason>;

}  // namespace dagcut
