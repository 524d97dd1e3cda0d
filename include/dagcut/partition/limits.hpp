#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dagcut/graph/type.hpp"

namespace dagcut {

/// What subgraphs must satisfy. No limit breaks a unit or makes a cycle. A node with bodies
/// counts as one node.
struct Limits {
  /// Smaller subgraphs stay on the host.
  std::size_t min_nodes = 0;
  /// Larger subgraphs are split. A unit that is too large by itself stays on the host.
  std::optional<std::size_t> max_nodes{};
  /// The same, for the distinct weights that a subgraph reads.
  std::optional<std::uint64_t> max_weight_bytes{};
  /// Only the largest subgraphs are kept, counting those in bodies too.
  std::optional<std::size_t> max_subgraphs{};
  /// Whether a value of this type may enter or leave a subgraph. Weights always may. The nodes
  /// around any other value share a subgraph, or else stay on the host.
  std::function<bool(const Type&)> boundary_type{};
  /// Nodes on different devices never share a subgraph.
  bool equal_devices = false;
  /// Nodes that stay on the host, by the name of the node or of one of its outputs.
  std::vector<std::string> pinned{};
};

/// The limits that hold when both do.
[[nodiscard]] Limits tightest(const Limits& a, const Limits& b);

}  // namespace dagcut
