#include "variant_index.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::selectors {
namespace {

/// How much of a spine the index follows. Paths multiply with depth, and few variants are left.
constexpr std::size_t index_depth = 6;

}  // namespace

Outlines outline(const GraphView& view) {
  const Graph& graph = view.graph();
  Outlines outlines;
  outlines.reserve(graph.node_count());
  for (const NodeId node : graph.nodes()) {
    Outline found{.op = graph.op_id(node)};
    for (const ValueId value : graph.outputs(node)) {
      if (graph.is_output(value)) found.last_reader = none<NodeId>;
      const auto readers = view.mirror().readers(value);
      if (readers.empty()) continue;
      found.first_reader = std::min(found.first_reader, readers.front());
      found.last_reader = std::max(found.last_reader, readers.back());
    }
    outlines.push_back(found);
  }
  return outlines;
}

SearchTooLong::SearchTooLong(NodeView root)
    : Error(fmt::format("matching patterns at {} takes more than {} attempts",
                        describe(root.graph(), root.id()), with_commas(limits::match_attempts)),
            "shorten the patterns, list their steps' operands, or let fewer steps escape") {}

/// Follows the paths back from a root, for as long as they could lead to a better variant.
class VariantIndex::Search {
 public:
  Search(VariantIndex& index, NodeView root, VariantId first, const Tiles* tiles)
      : index_(index),
        root_(root),
        mirror_(root.scope().mirror()),
        outlines_(*index.outlines_),
        first_(first),
        tiles_(tiles) {}

  VariantId run() {
    const StateId state = next(StateId::start, root_.id(), Readers::on_path);
    if (arrive(state)) go_on(state, root_.id());
    return best_;
  }

 private:
  /// Notes the variants that are done, and returns whether the others are worth following.
  bool arrive(StateId id) {
    const State& state = index_.states_[id];
    best_ = std::min(best_, best_of(state.done));
    return best_of(state.going_on) < best_;
  }

  [[nodiscard]] VariantId best_of(std::span<const VariantId> variants) const {
    for (const VariantId variant : variants) {
      if (variant >= first_) return variant;
    }
    return none<VariantId>;
  }

  void go_on(StateId from, NodeId node) {
    if (++visits_ > limits::match_attempts) throw SearchTooLong(root_);
    const auto path = std::span(path_).first(index_.states_[from].depth);
    path.back() = node;
    for (const NodeId producer : mirror_.producers(node)) {
      if (tiles_ != nullptr && (*tiles_)[producer] != none<TileId>) continue;
      const StateId state = next(from, producer, readers_of(producer, path));
      if (state != StateId::dead && arrive(state)) go_on(state, producer);
    }
  }

  [[nodiscard]] Readers readers_of(NodeId node, std::span<const NodeId> path) const {
    if (tiles_ == nullptr) return Readers::on_path;
    const auto [op, first, last] = outlines_[node];
    if (last > root_.id()) return Readers::after_root;
    const bool on_path =
        first == path.back() && (last == first || std::ranges::contains(path, last));
    return on_path ? Readers::on_path : Readers::before_root;
  }

  [[gnu::always_inline]] StateId next(StateId from, NodeId node, Readers readers) {
    const std::size_t symbol =
        index_of(outlines_[node].op) * reader_kinds + std::to_underlying(readers);
    const auto& known = index_.states_[from].next;
    if (symbol < known.size() && known[symbol] != none<StateId>) [[likely]] {
      return known[symbol];
    }
    return index_.add_state(from, root_.scope()[node], readers, symbol);
  }

  VariantIndex& index_;
  NodeView root_;
  const Mirror& mirror_;
  const Outlines& outlines_;
  VariantId first_;
  const Tiles* tiles_;
  VariantId best_ = none<VariantId>;
  /// From the root to the node being visited.
  std::array<NodeId, index_depth> path_{};
  std::size_t visits_ = 0;
};

VariantIndex::VariantIndex(OperatorTable& operators, const Outlines& outlines)
    : operators_(&operators), outlines_(&outlines), states_(2) {
  states_[StateId::start].going_on.assign_range(operators.rules().variants().keys());
}

VariantId VariantIndex::best_at(NodeView root, VariantId first, const Tiles* tiles) {
  return Search(*this, root, first, tiles).run();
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
    const Readers most = spine[depth] == depth ? Readers::on_path : Readers::before_root;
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
