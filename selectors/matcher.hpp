#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dagcut/support/limits.hpp"

#include "rulebook.hpp"

namespace dagcut::selectors {

/// Narrows all variants down to the few that could end at a node, at a cost that does not grow
/// with their number. It is an automaton over the operators on the paths back from the node, and
/// its states are made as the graph calls for them.
class VariantIndex {
 public:
  explicit VariantIndex(OperatorTable& operators);

  /// Ascending. The result lasts until the next call.
  [[nodiscard]] std::span<const VariantId> ending_at(NodeView root);

 private:
  enum class StateId : std::uint32_t { dead, start };

  struct State {
    std::uint32_t depth = 0;
    /// The variants whose spines fit the path so far and go on, and those that are done.
    std::vector<VariantId> going_on{};
    std::vector<VariantId> done{};
    IdMap<OpId, StateId> next{};
    /// The last search that reached it.
    std::uint64_t search = 0;
  };

  void walk(StateId from, NodeView node);
  StateId add_state(StateId from, NodeView node);

  OperatorTable* operators_;
  IdMap<StateId, State> states_;
  std::vector<VariantId> found_;
  std::uint64_t search_ = 0;
  std::size_t visits_ = 0;
};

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

  explicit Matcher(OperatorTable& operators) : operators_(&operators), index_(operators) {}

  struct Found {
    VariantId variant;
    /// One for each of the variant's steps. They last until the next search.
    std::span<const NodeId> nodes;
  };

  /// The best match that ends at `root`. Without a referee only operators and wiring count:
  /// not constraints, nor escaping values. Throws Error past `limits::match_attempts`.
  [[nodiscard]] std::optional<Found> best_at(NodeView root, const Referee* referee);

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
  VariantIndex index_;

  const GraphView* view_ = nullptr;
  const Referee* referee_ = nullptr;
  const Rulebook::Entry* entry_ = nullptr;
  std::array<NodeId, limits::pattern_steps> nodes_{};
  std::vector<ValueId> values_;
  std::size_t attempts_ = 0;
};

}  // namespace dagcut::selectors
