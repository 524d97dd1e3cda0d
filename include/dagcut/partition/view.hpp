#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/graph/mirror.hpp"
#include "dagcut/partition/grouping.hpp"
#include "dagcut/partition/reason.hpp"

// What selectors and hooks see of a graph. Views are two words long: pass them by value.
// A view expires when the call that received it returns; keep ids instead.

namespace dagcut {

class NodeView;
class ValueView;

/// One graph or body, with its mirror and the state of the selection running on it.
class GraphView {
 public:
  /// Refusals are recorded in `reasons` if it is not null.
  GraphView(const Graph& graph, const Mirror& mirror, Reasons* reasons = nullptr) noexcept
      : graph_(&graph), mirror_(&mirror), reasons_(reasons) {}

  [[nodiscard]] const Graph& graph() const noexcept { return *graph_; }
  [[nodiscard]] const Mirror& mirror() const noexcept { return *mirror_; }
  /// Null unless someone asked for reasons.
  [[nodiscard]] Reasons* reasons() const noexcept { return reasons_; }

  [[nodiscard]] NodeView operator[](NodeId node) const noexcept;
  [[nodiscard]] ValueView operator[](ValueId value) const noexcept;

  /// Turns a range of node or value ids into one of views.
  template <std::ranges::viewable_range Ids>
  [[nodiscard]] auto each(Ids&& list) const {
    return std::views::transform(std::forward<Ids>(list), [this](auto id) { return (*this)[id]; });
  }
  [[nodiscard]] auto nodes() const;

  /// From now on only the nodes of colour `zone` are free.
  /// `zones` is borrowed, and has a colour for each node. If it is empty, all nodes are free.
  void restrict_to(std::span<const Colour> zones, Colour zone) noexcept {
    zones_ = zones;
    zone_ = zone;
  }
  [[nodiscard]] std::span<const Colour> zones() const noexcept { return zones_; }
  [[nodiscard]] Colour zone() const noexcept { return zone_; }

  /// What `make()` returned when `owner` first asked. It lasts as long as this view, so selectors,
  /// which are made afresh for every seed, can share what they learn about the graph. Each owner
  /// must always ask for the same type.
  template <class Owner, std::invocable Make, class Memo = std::invoke_result_t<Make>>
  [[nodiscard]] Memo& memo(const std::shared_ptr<Owner>& owner, const Make& make) const {
    for (const auto& [asker, held] : memos_) {
      if (asker == owner) return *static_cast<Memo*>(held.get());
    }
    const std::shared_ptr<Memo> made(new Memo(make()));  // In place: a memo need not be movable.
    memos_.emplace_back(owner, made);
    return *made;
  }

 private:
  friend class NodeView;

  const Graph* graph_;
  const Mirror* mirror_;
  Reasons* reasons_;
  std::span<const Colour> zones_;
  Colour zone_{};
  mutable std::vector<std::pair<std::shared_ptr<const void>, std::shared_ptr<void>>> memos_;
};

/// A value, or an optional input or output that is left out. That one has no name, type or reader.
class ValueView {
 public:
  ValueView(const GraphView& view, ValueId id) noexcept : view_(&view), id_(id) {}

  [[nodiscard]] ValueId id() const noexcept { return id_; }
  [[nodiscard]] bool is_omitted() const noexcept {
    return id_ == omitted || graph().origin(id_) == Origin::omitted;
  }
  [[nodiscard]] std::string_view name() const noexcept {
    return id_ == omitted ? std::string_view{} : graph().name(id_);
  }
  [[nodiscard]] const Type& type() const noexcept {
    return graph().tables().types[id_ == omitted ? TypeId::unknown : graph().type_id(id_)];
  }
  [[nodiscard]] bool is_graph_output() const noexcept {
    return id_ != omitted && graph().is_output(id_);
  }
  /// A stored weight, or a constant node's output.
  [[nodiscard]] bool is_weight() const noexcept { return id_ != omitted && graph().is_weight(id_); }
  /// Computed from weights alone.
  [[nodiscard]] bool is_constant() const noexcept {
    return id_ != omitted && graph().is_constant(id_);
  }
  /// A weight's contents, if the file holds them. External data is read by `Tensor::bytes`.
  [[nodiscard]] const Tensor* tensor() const noexcept {
    return id_ == omitted ? nullptr : graph().tensor(id_);
  }

  [[nodiscard]] std::optional<NodeView> producer() const noexcept;
  /// One for each use, in topological order.
  [[nodiscard]] auto consumers() const;

  friend bool operator==(ValueView, ValueView) = default;

 private:
  [[nodiscard]] const Graph& graph() const noexcept { return view_->graph(); }

  const GraphView* view_;
  ValueId id_;
};

class NodeView {
 public:
  NodeView(const GraphView& view, NodeId id) noexcept : view_(&view), id_(id) {}

  [[nodiscard]] NodeId id() const noexcept { return id_; }
  [[nodiscard]] const GraphView& scope() const noexcept { return *view_; }
  [[nodiscard]] const Graph& graph() const noexcept { return view_->graph(); }

  [[nodiscard]] std::string_view name() const noexcept { return graph().name(id_); }
  [[nodiscard]] const Operator& op() const noexcept { return graph().op(id_); }
  /// Small and dense within one graph or body, so a selector can cache what it learns by it.
  [[nodiscard]] OpId op_id() const noexcept { return graph().op_id(id_); }
  [[nodiscard]] bool is(std::string_view op_name) const noexcept { return op().name == op_name; }
  [[nodiscard]] Traits traits() const noexcept { return graph().traits(id_); }
  [[nodiscard]] std::string_view device() const noexcept { return graph().device(id_); }
  [[nodiscard]] const Attributes& attributes() const noexcept { return graph().attributes(id_); }
  /// The stated value, else the operator's default, else null.
  [[nodiscard]] const AttributeValue* attribute(std::string_view name) const noexcept {
    return graph().attribute(id_, name);
  }

  [[nodiscard]] auto inputs() const { return view_->each(graph().inputs(id_)); }
  [[nodiscard]] auto outputs() const { return view_->each(graph().outputs(id_)); }
  /// Past the end, the value is omitted.
  [[nodiscard]] ValueView input(std::size_t position) const noexcept {
    const auto all = graph().inputs(id_);
    return (*view_)[position < all.size() ? all[position] : omitted];
  }
  [[nodiscard]] ValueView output(std::size_t position = 0) const noexcept {
    const OutputRange all = graph().data().results[id_];
    return (
        *view_)[position < all.count ? id_at<ValueId>(index_of(all.first) + position) : omitted];
  }

  /// One for each edge, captures and order edges included.
  [[nodiscard]] auto producers() const { return view_->each(view_->mirror().producers(id_)); }
  [[nodiscard]] auto consumers() const { return view_->each(view_->mirror().consumers(id_)); }

  /// Whether the region now growing has this node or could still take it. A selector that looks
  /// ahead for a whole pattern should match free nodes only.
  [[nodiscard]] bool is_free() const noexcept {
    return view_->zones_.empty() || view_->zones_[index_of(id_)] == view_->zone_;
  }

  /// Whether any region, now or later, could take both nodes. For selectors that plan further
  /// ahead than the region now growing.
  [[nodiscard]] bool can_join(NodeView other) const noexcept {
    const auto zones = view_->zones_;
    return zones.empty() || (zones[index_of(id_)] != Colour::host &&
                             zones[index_of(id_)] == zones[index_of(other.id_)]);
  }

  /// Says no, with a reason that is built only if someone asked for reasons:
  /// `return node.refuse([&] { return Reason{ReasonKind::constraint, "rank is 5"}; });`
  /// The last reason for a node stands, but `not_listed` never replaces another.
  template <std::invocable MakeReason>
  bool refuse(const MakeReason& make_reason) const {
    if (view_->reasons_ != nullptr) [[unlikely]] {
      record(make_reason());
    }
    return false;
  }

  friend bool operator==(NodeView, NodeView) = default;

 private:
  void record(Reason reason) const;

  const GraphView* view_;
  NodeId id_;
};

inline NodeView GraphView::operator[](NodeId node) const noexcept { return {*this, node}; }

inline ValueView GraphView::operator[](ValueId value) const noexcept { return {*this, value}; }

inline auto GraphView::nodes() const { return each(graph_->nodes()); }

inline auto ValueView::consumers() const {
  return view_->each(id_ == omitted ? std::span<const NodeId>{} : view_->mirror().readers(id_));
}

inline std::optional<NodeView> ValueView::producer() const noexcept {
  const auto node = id_ == omitted ? std::nullopt : graph().producer(id_);
  return node ? std::optional((*view_)[*node]) : std::nullopt;
}

}  // namespace dagcut
