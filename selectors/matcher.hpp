#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dagcut/support/limits.hpp"

#include "rulebook.hpp"
#include "variant_index.hpp"

namespace dagcut::selectors {

/// Finds, by backtracking, the nodes that match a variant's steps.
class Matcher {
 public:
  /// Decides all but the operators and the wiring.
  class Referee {
   public:
    /// Whether `node` may be in a match that ends at `root`.
    [[nodiscard]] virtual bool is_available(NodeView node, NodeView root) const = 0;
    [[nodiscard]] virtual bool allows(std::span<const NodeId> match) const = 0;

   protected:
    ~Referee() = default;
  };

  Matcher(OperatorTable& operators, const Outlines& outlines)
      : operators_(&operators), outlines_(&outlines) {}

  /// The node for each of the variant's steps, which last until the next call; empty if it does not
  /// end at `root`. Without a referee only operators and wiring count: not constraints, nor
  /// escaping values. Throws SearchTooLong.
  [[nodiscard]] std::span<const NodeId> match(NodeView root, VariantId variant,
                                              const Referee* referee);

  /// The first constraint that `node` fails as the step, or null.
  [[nodiscard]] const Constraint* failed_constraint(NodeView node, const Rulebook::Step& step);
  /// A result of `node` that is a graph output, or that anything but `inside` reads.
  [[nodiscard]] static std::optional<ValueView> escaping(NodeView node,
                                                         std::span<const NodeId> inside);

 private:
  bool match_from(std::size_t position);
  bool admits(std::size_t position, NodeView node);
  bool bind(const Link& link, ValueId value);

  OperatorTable* operators_;
  const Outlines* outlines_;

  const GraphView* view_ = nullptr;
  const Referee* referee_ = nullptr;
  const Rulebook::Entry* entry_ = nullptr;
  std::array<NodeId, limits::pattern_steps> nodes_{};
  std::vector<ValueId> values_;
  std::size_t attempts_ = 0;
};

}  // namespace dagcut::selectors
