#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "dagcut/partition/view.hpp"

namespace dagcut {

/// Chooses one region of a graph, and may keep state while it does.
///
/// Each free node, in topological order, is offered to `select` on a fresh selector. From an
/// accepted seed the region grows breadth first, a node's producers before its consumers. Then
/// `filter` trims it, and its connected parts become candidates. If a candidate must be split to
/// avoid a cycle, selection runs again inside each piece.
///
/// Constant, fused and pinned nodes are never offered, nor is a node with an unaccepted operator
/// in its bodies. A selector sees one graph or body only.
class Selector {
 public:
  virtual ~Selector() = default;

  [[nodiscard]] virtual bool select(NodeView seed) = 0;
  [[nodiscard]] virtual bool select_input(NodeView /*member*/, NodeView /*producer*/) {
    return false;
  }
  [[nodiscard]] virtual bool select_output(NodeView /*member*/, NodeView /*consumer*/) {
    return false;
  }

  /// May erase any nodes, the seed too; they stay free for others. `region` is in the order in
  /// which its nodes were accepted.
  virtual void filter(std::vector<NodeView>& /*region*/) {}

  /// Restores the state after `select`, so that the region can grow again from the same seed.
  virtual void reset() {}

  /// If true, one selector serves the whole graph and only `select` is called, once a node.
  /// Each node is then a unit, and the connected regions of accepted nodes are the candidates.
  [[nodiscard]] virtual bool judges_nodes_alone() const noexcept { return false; }

  /// For a stateful selector that also takes single operators: whether its region is one of those.
  /// Such regions are grouped like nodes judged alone, so under `each` those that touch are merged.
  [[nodiscard]] virtual bool judged_seed_alone() const noexcept { return false; }
};

/// A selector whose answer for a node depends on no earlier answer. Override `select`.
class NodeSelector : public Selector {
 public:
  bool select_input(NodeView /*member*/, NodeView producer) final { return select(producer); }
  bool select_output(NodeView /*member*/, NodeView consumer) final { return select(consumer); }
  [[nodiscard]] bool judges_nodes_alone() const noexcept final { return true; }
};

using SelectorFactory = std::function<std::unique_ptr<Selector>()>;

/// Makes selectors that accept the nodes for which `accepts(NodeView)` is true.
template <std::predicate<NodeView> Accepts>
[[nodiscard]] SelectorFactory nodes_where(Accepts accepts) {
  struct Where final : NodeSelector {
    explicit Where(Accepts test) : test(std::move(test)) {}
    bool select(NodeView node) override { return test(node); }
    Accepts test;
  };
  return [accepts = std::move(accepts)] { return std::make_unique<Where>(accepts); };
}

}  // namespace dagcut
