#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "matcher.hpp"
#include "rulebook.hpp"

namespace dagcut::selectors {

/// The matches and quantised units of one graph, chosen so that none overlap. Choosing them all
/// at once is what lets a long match beat a short one that starts earlier.
class Tiling final : Matcher::Referee {
 public:
  /// Tiles the nodes that no region has yet.
  Tiling(std::shared_ptr<const Rulebook> rules, const GraphView& view);
  Tiling(const Tiling&) = delete;
  Tiling& operator=(const Tiling&) = delete;
  ~Tiling() = default;

  /// The tile that has `node`, all of it free, or `none`. If selection has since cut into that
  /// tile, the part around `node` is matched anew.
  [[nodiscard]] TileId whole_tile_at(NodeView node);

  [[nodiscard]] TileId tile_at(NodeId node) const noexcept { return tile_at_[node]; }
  [[nodiscard]] std::size_t size_of(TileId tile) const noexcept { return nodes_[tile].size(); }
  [[nodiscard]] Match match(TileId tile) const;

  /// Whether a node in no tile is taken as a single operator. If not, it is refused with a reason.
  [[nodiscard]] bool accepts_alone(NodeView node);

 private:
  struct UnitSource {
    std::uint32_t rule;
    bool has_follower;
  };
  using Source = std::variant<VariantId, UnitSource>;
  enum class UnitId : std::uint32_t {};

  [[nodiscard]] bool is_available(NodeView node, NodeView root) const override;
  [[nodiscard]] bool allows(std::span<const NodeId> match) const override;
  [[nodiscard]] bool is_in_unit(NodeId node) const noexcept {
    return !unit_at_.empty() && unit_at_[node] != none<UnitId>;
  }

  void find_units(const GraphView& view);
  void lay_units(const GraphView& view);
  template <class Roots>
  void lay_matches(const GraphView& view, const Roots& roots);
  void lay(Source source, std::span<const NodeId> nodes);

  [[nodiscard]] Reason why_not_in_unit(NodeView node);
  [[nodiscard]] Reason why_unmatched(NodeView node);
  [[nodiscard]] Reasons find_near_misses(const GraphView& view);
  [[nodiscard]] std::optional<Reason> fault_in(const GraphView& view, VariantId variant,
                                               std::span<const NodeId> match);

  std::shared_ptr<const Rulebook> rules_;
  OperatorTable operators_;
  /// Empty without patterns.
  Outlines outlines_;
  VariantIndex index_;
  Matcher matcher_;

  Lists<TileId, NodeId> nodes_;
  IdMap<TileId, Source> sources_;
  Tiles tile_at_;
  /// The roots that wait for each variant's turn.
  IdMap<VariantId, std::vector<NodeId>> waiting_;

  /// The graph's quantised units, accepted or not. Empty without quantised rules.
  Lists<UnitId, NodeId> units_;
  IdMap<NodeId, UnitId> unit_at_;

  /// What stopped the matches that the wiring alone would allow. Made when first asked for.
  std::optional<Reasons> near_misses_;
};

}  // namespace dagcut::selectors
