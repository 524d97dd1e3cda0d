#pragma once

#include <cstdint>
#include <vector>

#include "rulebook.hpp"

namespace dagcut::selectors {

/// A match or a quantised unit that was chosen.
enum class TileId : std::uint32_t {};
/// `none` for a node that is in no tile.
using Tiles = IdMap<NodeId, TileId>;

/// What a search asks of most nodes, gathered from five arrays: roots are visited variant by
/// variant, far apart, so each array would be a cache miss.
struct Outline {
  OpId op{};
  /// Over all its results. The last is `none` if one of them is a graph output.
  NodeId first_reader = none<NodeId>;
  NodeId last_reader{};
};
using Outlines = IdMap<NodeId, Outline>;

[[nodiscard]] Outlines outline(const GraphView& view);

/// The search for a match that ends at `root` is past `limits::match_attempts`.
struct SearchTooLong : Error {
  explicit SearchTooLong(NodeView root);
};

/// Narrows all variants down to the few that could end at a node, at a cost that does not grow
/// with their number. It is an automaton over the paths back from the node, which it compares with
/// the variants' spines. Its states are made as the graph calls for them.
class VariantIndex {
 public:
  VariantIndex(OperatorTable& operators, const Outlines& outlines);

  /// The best variant, from `first` on, that could end at `root` and avoid `tiles`; `none` if
  /// there is none. Without `tiles` only operators and wiring count. Throws SearchTooLong.
  [[nodiscard]] VariantId best_at(NodeView root, VariantId first, const Tiles* tiles);

 private:
  enum class StateId : std::uint32_t { dead, start };

  /// Who reads the results of a node that a path reaches.
  enum class Readers : std::uint8_t {
    on_path,      ///< The first and the last of them are on the path.
    before_root,  ///< One is not, but none comes after the root.
    after_root,   ///< It escapes any match.
  };
  static constexpr std::size_t reader_kinds = 3;

  struct State {
    /// By operator, then by readers. `none` where that is not worked out yet.
    std::vector<StateId> next{};
    /// The variants whose spines fit the path so far and go on, and those that are done.
    std::vector<VariantId> going_on{};
    std::vector<VariantId> done{};
    std::uint32_t depth = 0;
  };

  class Search;

  StateId add_state(StateId from, NodeView node, Readers readers, std::size_t symbol);

  OperatorTable* operators_;
  const Outlines* outlines_;
  IdMap<StateId, State> states_;
};

}  // namespace dagcut::selectors
