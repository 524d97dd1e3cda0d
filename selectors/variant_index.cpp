#include "variant_index.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::selectors {
namespace {

/// How much of a spine the index follows. Paths multiply with depth, and few variants are left.
constexpr std::size_t index_depth = 6;

}  // namespace

void refuse_search(NodeView root) {
  throw Error(fmt::format("matching patterns at {} takes more than {} attempts",
                          describe(root.graph(), root.id()), with_commas(limits::match_attempts)),
              "shorten the patterns, list their steps' operands, or let fewer steps escape");
}

/// Follows the paths back from a root. `visit(State&)` says whether to go on from a state.
template <class Visit>
class VariantIndex::Walk {
 public:
  Walk(VariantIndex& index, NodeView root, bool ignore_escapes, const Visit& visit)
      : index_(index),
        root_(root),
        mirror_(root.scope().mirror()),
        ops_(root.graph().data().ops),
        ignore_escapes_(ignore_escapes),
        visit_(visit) {}

  void run() {
    const StateId state = next(StateId::start, root_.id(), Readers::path_first);
    if (state != StateId::dead && visit_(index_.states_[state])) go_on(state, root_.id());
  }

 private:
  void go_on(StateId from, NodeId node) {
    for (const ValueId value : mirror_.operands(node)) {
      const NodeId producer = value == omitted ? none<NodeId> : mirror_.producer(value);
      if (producer == none<NodeId>) continue;
      const Readers readers = readers_of(value, node);
      const StateId state = next(from, producer, readers);
      if (state == StateId::dead || !visit_(index_.states_[state])) continue;
      if (++visits_ > limits::match_attempts) refuse_search(root_);
      go_on(state, producer);
    }
  }

  [[nodiscard]] Readers readers_of(ValueId value, NodeId reader) const {
    if (ignore_escapes_) return Readers::path_first;
    const auto all = mirror_.readers(value);
    if (all.back() > root_.id()) return Readers::after_root;
    return all.front() == reader ? Readers::path_first : Readers::before_root;
  }

  [[gnu::always_inline]] StateId next(StateId from, NodeId node, Readers readers) {
    const std::size_t symbol = index_of(ops_[node]) * reader_kinds + std::to_underlying(readers);
    const auto& known = index_.states_[from].next;
    if (symbol < known.size() && known[symbol] != none<StateId>) [[likely]] {
      return known[symbol];
    }
    return index_.add_state(from, root_.scope()[node], readers, symbol);
  }

  VariantIndex& index_;
  NodeView root_;
  const Mirror& mirror_;
  const IdMap<NodeId, OpId>& ops_;
  bool ignore_escapes_;
  const Visit& visit_;
  std::size_t visits_ = 0;
};

VariantIndex::VariantIndex(OperatorTable& operators) : operators_(&operators), states_(2) {
  states_[StateId::start].going_on.assign_range(operators.rules().variants().keys());
}

std::span<const VariantId> VariantIndex::ending_at(NodeView root, bool ignore_escapes) {
  found_.clear();
  ++search_;
  Walk(*this, root, ignore_escapes, [&](State& state) {
    if (std::exchange(state.search, search_) != search_) {
      for (const VariantId variant : state.done) found_.push_back(variant);
    }
    return !state.going_on.empty();
  }).run();
  std::ranges::sort(found_);
  return found_;
}

VariantId VariantIndex::first_ending_at(NodeView root) {
  VariantId first = none<VariantId>;
  Walk(*this, root, false, [&](const State& state) {
    if (!state.done.empty()) first = std::min(first, state.done.front());
    return !state.going_on.empty() && state.going_on.front() < first;
  }).run();
  return first;
}

VariantIndex::StateId VariantIndex::add_state(StateId from, NodeView node, Readers readers,
                                              std::size_t symbol) {
  const OperatorFacts& facts = (*operators_)[node];
  const std::uint32_t depth = states_[from].depth;
  State state{.depth = depth + 1};
  for (const VariantId id : states_[from].going_on) {
    const Rulebook::Entry& entry = operators_->rules().variants()[id];
    const auto& spine = entry.variant.spine;
    const Rulebook::Step& step = entry.step(spine[depth]);
    // Only the steps matched before it may read it. If those are the path, no other reader is.
    const Readers most = spine[depth] == depth ? Readers::path_first : Readers::before_root;
    if (!facts.is_in(step.operators) || (readers > most && !step.may_escape)) continue;
    const bool is_done = state.depth == std::min(spine.size(), index_depth);
    (is_done ? state.done : state.going_on).push_back(id);
  }
  const bool alive = !state.done.empty() || !state.going_on.empty();
  const StateId id = alive ? states_.add(std::move(state)) : StateId::dead;
  auto& next = states_[from].next;
  if (symbol >= next.size()) next.resize(symbol + 1, none<StateId>);
  return next[symbol] = id;
}

}  // namespace dagcut::selectors
