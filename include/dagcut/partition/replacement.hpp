#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "dagcut/graph/data.hpp"

namespace dagcut {

/// Where one input of a replacement node comes from.
struct Feed {
  struct Weight {
    std::string name{};
    Tensor tensor{};

    friend bool operator==(const Weight&, const Weight&) = default;
  };

  /// The subgraph's input that it serves, by position.
  std::optional<std::size_t> port{};
  /// A new weight to pass. With a port, it replaces that input's value.
  std::optional<Weight> weight{};

  [[nodiscard]] static Feed input(std::size_t port) { return {.port = port}; }
  [[nodiscard]] static Feed new_weight(std::string name, Tensor tensor) {
    return {.weight = Weight{std::move(name), std::move(tensor)}};
  }
  [[nodiscard]] static Feed replacing(std::size_t port, std::string name, Tensor tensor) {
    return {.port = port, .weight = Weight{std::move(name), std::move(tensor)}};
  }
  /// An optional input left out. Only for ordinary nodes.
  [[nodiscard]] static Feed nothing() { return {}; }

  friend bool operator==(const Feed&, const Feed&) = default;
};

/// The node that takes a subgraph's place. By default it is a fused node with the subgraph's
/// own inputs and outputs.
struct Replacement {
  /// If set, an ordinary node of this operator, which does not hold the subgraph.
  std::optional<Operator> op{};
  /// By default, the backend's name and the subgraph's id.
  std::string name{};
  Attributes attributes{};
  /// By default, what `prepare_inputs` left. A fused node serves each of the subgraph's inputs
  /// exactly once; an ordinary one may skip or repeat them. A stored weight that loses its last
  /// reader is dropped from the graph.
  std::optional<std::vector<Feed>> inputs{};
  /// For each of the node's results, the position of the subgraph's output that it gives. Each
  /// must be given exactly once. Only an ordinary node may have results that give none.
  std::optional<std::vector<std::optional<std::size_t>>> outputs{};

  friend bool operator==(const Replacement&, const Replacement&) = default;
};

/// Leaves the whole subgraph on the host, untouched.
struct Decline {
  std::string reason{};
};

/// Sends some members to the host, each with its unit. The rest is grouped and offered again.
struct Evict {
  std::vector<NodeId> nodes{};
  std::string reason{};
};

using Decision = std::variant<Replacement, Decline, Evict>;

}  // namespace dagcut
