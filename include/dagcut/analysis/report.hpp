#pragma once

#include <span>
#include <string>
#include <string_view>

#include "dagcut/analysis/explanation.hpp"

// Explanations for people and programs. Whatever names a model holds, they stay text, and each
// result is safe to print. docs/explain.md lists the JSON keys.

namespace dagcut {

/// The host's nodes by reason, the advice if there is any, and the path behind the lower bound.
[[nodiscard]] std::string to_text(const Explanation& explanation);
[[nodiscard]] std::string to_json(const Explanation& explanation);

/// Where these nodes went, and why.
[[nodiscard]] std::string to_text(const Explanation& explanation, std::span<const NodeIndex> nodes);
[[nodiscard]] std::string to_json(const Explanation& explanation, std::span<const NodeIndex> nodes);

[[nodiscard]] std::string to_text(const Explanation& explanation, const Separation& separation);
[[nodiscard]] std::string to_json(const Explanation& explanation, const Separation& separation);

/// One page that needs no other file and no network.
[[nodiscard]] std::string to_html(const Explanation& explanation, std::string_view title);

/// The user's graph for Graphviz, with a cluster for each subgraph.
[[nodiscard]] std::string to_dot(const Explanation& explanation, std::string_view title);

}  // namespace dagcut
