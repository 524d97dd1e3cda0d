#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "dagcut/partition/subgraph.hpp"
#include "dagcut/runtime/c_values.hpp"

// Inside a C++ plugin: its own Graph and GraphView, made from what dagcut shows through C.

namespace dagcut::c {

/// What `slot` holds. If it is empty, it first gets a `T` made from `arguments`.
template <class T, class... Arguments>
[[nodiscard, gnu::always_inline]] inline T& kept_in(DagcutSlot& slot,
                                                    const Arguments&... arguments) {
  if (slot.data == nullptr) [[unlikely]] {
    slot = slot_for(new T(arguments...));
  }
  return *static_cast<T*>(slot.data);
}

/// One block copy for each array, once for each graph. Weights are shared and not copied.
class GraphCopy {
 public:
  [[nodiscard]] static GraphCopy& of(const DagcutGraph& shown) {
    return kept_in<GraphCopy>(*shown.slot, shown);
  }

  explicit GraphCopy(const DagcutGraph& shown) {
    const auto data = std::make_shared<GraphData>();
    data->name = copy(shown.name);
    data->format = copy(shown.format);
    data->payload = copy(shown.payload);
    data->tables = kept_in<Tables>(*shown.catalogue->slot, *shown.catalogue).tables;
    data->depth = shown.depth;
    copy_nodes(shown, *data);
    copy_values(shown, *data);
    copy_nested(shown, *data);
    graph_ = Graph(data);
  }

  [[nodiscard]] const Graph& graph() const noexcept { return graph_; }
  [[nodiscard]] const Mirror& mirror() { return mirror_ ? *mirror_ : mirror_.emplace(graph_); }

 private:
  struct Tables {
    explicit Tables(const DagcutCatalogue& shown) {
      const auto refill = [](auto& table, const auto* entries, std::size_t count) {
        table.assign_range(std::views::as_rvalue(copy_each(entries, count)));
      };
      refill(tables->operators, shown.operators, shown.operator_count);
      refill(tables->types, shown.types, shown.type_count);
      refill(tables->attributes, shown.attributes, shown.attributes_count);
      refill(tables->devices, shown.devices, shown.device_count);
    }

    std::shared_ptr<GraphTables> tables = std::make_shared<GraphTables>();
  };

  // With an allocator of our own, `assign` would copy item by item. `resize` clears first, which is
  // nearly free for a block that stays in the processor's cache.
  template <class Items, class From>
  static void fill(Items& items, const From* from, std::size_t count) {
    constexpr std::size_t block = 16'384 / sizeof(From);
    items.clear();
    items.reserve(count);
    for (std::size_t done = 0; done < count; done = items.size()) {
      items.resize(std::min(done + block, count));
      std::copy_n(alias<typename Items::value_type>(from) + done, items.size() - done,
                  items.data() + done);
    }
  }
  static void fill(auto& items, DagcutIds from) { fill(items, from.data, from.size); }

  static void fill_lists(auto& lists, const auto& from, std::size_t count) {
    fill(lists.starts, from.starts, count + 1);
    fill(lists.items, from.items, from.starts[count]);
  }

  static void copy_nodes(const DagcutGraph& shown, GraphData& data) {
    const std::size_t count = shown.node_count;
    fill(data.ops, shown.node_operators, count);
    fill(data.attributes, shown.node_attributes, count);
    fill(data.devices, shown.node_devices, count);
    fill(data.traits, shown.node_traits, count);
    fill(data.results, shown.node_outputs, count);
    fill_lists(data.operands, shown.node_operands, count);
    fill_lists(data.node_names, shown.node_names, count);
    fill_lists(data.node_payloads, shown.node_payloads, count);
    fill(data.order_edges, shown.order_edges, shown.order_edge_count);
  }

  static void copy_values(const DagcutGraph& shown, GraphData& data) {
    const std::size_t count = shown.value_count;
    fill(data.producers, shown.value_producers, count);
    fill(data.types, shown.value_types, count);
    fill(data.flags, shown.value_flags, count);
    fill_lists(data.value_names, shown.value_names, count);
    fill_lists(data.value_payloads, shown.value_payloads, count);
    fill(data.inputs, shown.inputs);
    fill(data.captures, shown.captures);
    fill(data.outputs, shown.outputs);
    fill(data.tensor_owners, shown.tensor_owners);
    data.tensors = copy_each(shown.tensors, shown.tensor_owners.size);
  }

  static void copy_nested(const DagcutGraph& shown, GraphData& data) {
    fill(data.body_owners, shown.body_owners);
    for (const DagcutBody& body : array(shown.bodies, shown.body_owners.size)) {
      data.bodies.emplace_back(copy(body.label), of(*body.graph).graph());
    }
    // The fused nodes that were cut from one graph share one Regions again.
    std::map<std::pair<const DagcutGraph*, bool>, std::pair<std::uint32_t, Regions*>> sources;
    for (const auto& [node, region] : std::views::zip(
             borrow_ids<NodeId>(shown.fused_nodes), array(shown.regions, shown.fused_nodes.size))) {
      const bool whole = region.nodes.size == 0;
      auto& [index, regions] = sources[{region.source, whole}];
      if (regions == nullptr) {
        const auto made = std::make_shared<Regions>(of(*region.source).graph());
        index = static_cast<std::uint32_t>(data.regions.size());
        regions = made.get();
        data.regions.push_back(made);
      }
      data.fused.emplace_back(node, index, id_at<SubgraphId>(regions->nodes.size()));
      if (whole) continue;
      regions->nodes.add(borrow_ids<NodeId>(region.nodes));
      regions->inputs.add(borrow_ids<ValueId>(region.inputs));
      regions->outputs.add(borrow_ids<ValueId>(region.outputs));
    }
  }

  Graph graph_;
  std::optional<Mirror> mirror_;
};

/// A GraphView that follows one of dagcut's, and lasts as long.
class ViewCopy {
 public:
  /// Calls `work(ViewCopy&)` for a C caller, as `guarded` does, and passes on any refusals.
  template <class Work>
  [[gnu::always_inline]] static DagcutStatus serve(const DagcutView* shown, DagcutError* error,
                                                   const Work& work) noexcept {
    return guarded(error, [&] {
      auto& self = kept_in<ViewCopy>(*shown->slot, *shown);
      const std::size_t zoned = shown->zones != nullptr ? shown->graph->node_count : 0;
      self.view_.restrict_to({alias<Colour>(shown->zones), zoned}, Colour{shown->zone});
      const Reporter reporter{self.reasons_, *shown};
      return work(self);
    });
  }

  explicit ViewCopy(const DagcutView& shown)
      : view_(GraphCopy::of(*shown.graph).graph(), GraphCopy::of(*shown.graph).mirror(),
              shown.explain ? &reasons_ : nullptr) {}

  [[nodiscard]] const GraphView& view() const noexcept { return view_; }
  [[nodiscard]] NodeView operator[](DagcutNode node) const noexcept { return view_[NodeId{node}]; }

  /// `nodes` as views, in a vector that the next call reuses.
  [[nodiscard]] std::vector<NodeView>& list(DagcutIds nodes) {
    list_.clear();
    for (const NodeId node : borrow_ids<NodeId>(nodes)) list_.push_back(view_[node]);
    return list_;
  }

  /// A site whose only subgraph is `shown`. `selector_in` finds the selector in a state.
  [[nodiscard]] Subgraph::Site site_of(const DagcutSubgraph& shown, Ports ports,
                                       Selector& (*selector_in)(void*)) {
    const auto hold_only = []<Id I>(Lists<SubgraphId, I>& lists, DagcutIds list) {
      lists.starts.resize(1);
      lists.items.clear();
      lists.add(borrow_ids<I>(list));
    };
    hold_only(layout_.members, shown.nodes);
    hold_only(layout_.inputs, shown.inputs);
    hold_only(layout_.outputs, shown.outputs);
    selection_.candidate_of.resize(view_.graph().node_count());
    selection_.selector_of.clear();
    for (const DagcutCandidate& candidate : array(shown.candidates, shown.candidate_count)) {
      const SubgraphId id = selection_.selector_of.add(&selector_in(candidate.state));
      for (const NodeId node : borrow_ids<NodeId>(candidate.nodes)) {
        selection_.candidate_of[node] = id;
      }
    }
    return {&view_, &layout_, &selection_, ports};
  }

 private:
  struct Reporter {
    ~Reporter() {
      if (!reasons.empty()) [[unlikely]] {
        report();
      }
    }

    [[gnu::noinline]] void report() const noexcept {
      for (const auto& [node, reason] : reasons) {
        const DagcutReason lent = Lender::lend(reason);
        shown.refuse(&shown, index_of(node), &lent);
      }
      reasons.clear();
    }

    Reasons& reasons;
    const DagcutView& shown;
  };

  Reasons reasons_;
  GraphView view_;
  std::vector<NodeView> list_;
  Layout layout_;
  Selection selection_;
};

}  // namespace dagcut::c
