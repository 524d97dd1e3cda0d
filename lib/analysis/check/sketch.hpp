#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/partition/grouping.hpp"

namespace dagcut::check {

/// A small graph that stays valid whichever nodes are taken out: a value that nothing produces is
/// an input or a weight, and a result that nothing reads is an output.
struct Sketch {
  struct Value {
    Type type{};
    /// Makes it a weight.
    std::optional<Tensor> contents{};
    /// A weight that a Constant node gives.
    bool from_node = false;
    /// An output although it is read.
    bool exposed = false;
  };

  struct Node {
    Operator op{};
    Attributes attributes{};
    /// Some may be `omitted`.
    std::vector<ValueId> inputs{};
    std::vector<ValueId> outputs{};
    /// If set, the node lies in both branches of an If on this value, which capture its inputs.
    std::optional<ValueId> condition{};
  };

  IdMap<ValueId, Value> values{};
  std::vector<Node> nodes{};
  /// What the caller asks for.
  std::optional<Grouping> grouping{};
};

/// Inputs are named x0, x1..., weights w0, w1..., and nodes and their results a, b...
[[nodiscard]] Graph build(const Sketch& sketch);

/// Takes out nodes and frills for as long as `shows_fault` holds, as it must to begin with.
[[nodiscard]] Sketch shrink(Sketch sketch, const std::function<bool(const Sketch&)>& shows_fault);

}  // namespace dagcut::check
