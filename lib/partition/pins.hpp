#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagcut/partition/backend.hpp"

namespace dagcut {

/// The nodes that the backends' own limits keep on the host.
[[nodiscard]] std::vector<std::string> pins_of(std::span<const Backend> backends);

/// Names that no node answers to.
struct UnknownNodes {
  std::size_t count = 0;
  std::string first{};
  /// The name in the graph that is nearest to `first`.
  std::optional<std::string> nearest{};
};

/// Looks for each of `names` among the nodes of a graph and its bodies, and among their outputs.
/// Nothing if all are there. Cost: O(V log k) for k names, and nothing for none.
[[nodiscard]] std::optional<UnknownNodes> unknown_nodes(const Graph& graph,
                                                        std::span<const std::string> names);

}  // namespace dagcut
