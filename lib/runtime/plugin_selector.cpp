#include "runtime/plugin_selector.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace dagcut::c {
namespace {

const LentView& lent(const DagcutView* view) noexcept {
  return static_cast<const LentView&>(*view);
}

/// A selector is made for every seed, so the plugin's state lies right behind it, in one block.
class alignas(std::max_align_t) PluginSelector final : public Selector {
 public:
  struct StateSize {
    std::size_t bytes;
  };

  static void* operator new(std::size_t size, StateSize state) {
    return ::operator new(size + state.bytes);
  }
  static void operator delete(void* memory, StateSize /*state*/) { ::operator delete(memory); }
  // NOLINTNEXTLINE(misc-new-delete-overloads): it pairs with the `new` above.
  static void operator delete(void* memory) { ::operator delete(memory); }

  explicit PluginSelector(const std::shared_ptr<OpenProperty>& owner)
      : owner_(owner), table_(owner->selector) {
    std::memset(state(), 0, table_.state_size);
    if (table_.start != nullptr) call("start", table_.start, state(), owner->hooks.data);
  }
  PluginSelector(const PluginSelector&) = delete;
  PluginSelector& operator=(const PluginSelector&) = delete;
  ~PluginSelector() override {
    if (table_.finish != nullptr) table_.finish(state());
  }

  [[nodiscard]] void* state() noexcept { return this + 1; }

  [[nodiscard]] bool judges_nodes_alone() const noexcept override {
    return table_.judges_nodes_alone != nullptr && table_.judges_nodes_alone(this + 1);
  }

  [[nodiscard]] bool judged_seed_alone() const noexcept override {
    return table_.judged_seed_alone != nullptr && table_.judged_seed_alone(this + 1);
  }

  bool select(NodeView seed) override { return ask("select", table_.select, seed); }

  bool select_input(NodeView member, NodeView producer) override {
    if (table_.select_input == nullptr) return judges_nodes_alone() && select(producer);
    return ask("select_input", table_.select_input, member, index_of(producer.id()));
  }

  bool select_output(NodeView member, NodeView consumer) override {
    if (table_.select_output == nullptr) return judges_nodes_alone() && select(consumer);
    return ask("select_output", table_.select_output, member, index_of(consumer.id()));
  }

  void filter(std::vector<NodeView>& region) override {
    if (table_.filter == nullptr || region.empty()) return;
    LentView& view = LentView::of(region.front().scope(), owner_);
    std::vector<DagcutNode>& kept = view.region;
    const auto id_of = [](NodeView node) { return index_of(node.id()); };
    std::size_t size = region.size();
    if (kept.size() < size) kept.resize(size);
    std::ranges::transform(region, kept.begin(), id_of);
    view.call("filter", table_.filter, state(), &view, kept.data(), &size);
    if (size > region.size()) throw Error("filter made its region larger");
    if (std::ranges::equal(std::span(kept).first(size), region, {}, {}, id_of)) return;
    region.clear();
    for (const DagcutNode id : std::span(kept).first(size)) region.push_back(view.node(id));
  }

  void reset() override {
    if (table_.reset != nullptr) call("reset", table_.reset, state());
  }

 private:
  /// Inlined, with all that it calls, as it runs once a node.
  [[gnu::flatten]] bool ask(std::string_view name, auto question, NodeView node, auto... other) {
    const LentView& view = LentView::of(node.scope(), owner_);
    return view.call(name, question, state(), &view, index_of(node.id()), other...) != DAGCUT_NO;
  }

  const std::shared_ptr<OpenProperty>& owner_;
  const DagcutSelector& table_;
};

}  // namespace

LentView::LentView(const GraphView& scope, const OpenProperty& owner)
    : DagcutView{},
      backend_(owner.backend),
      scope_(&scope),
      graph_(owner.backend->loans.lend(scope.graph())) {
  table = DAGCUT_TABLE(DagcutView);
  graph = graph_.get();
  property = owner.hooks.data;
  slot = &plugins_own_;
  explain = scope.reasons() != nullptr;

  static constexpr auto neighbours = [](const DagcutView* self, DagcutNode id, auto side) {
    DagcutIds found{};
    lent(self).guard([&] {
      const NodeView node = lent(self).node(id);
      found = lend_ids((node.scope().mirror().*side)(node.id()));
    });
    return found;
  };
  producers = [](const DagcutView* self, DagcutNode id) {
    return neighbours(self, id, &Mirror::producers);
  };
  consumers = [](const DagcutView* self, DagcutNode id) {
    return neighbours(self, id, &Mirror::consumers);
  };
  readers = [](const DagcutView* self, DagcutValue value) {
    if (value < self->graph->value_count) {
      return lend_ids(lent(self).scope_->mirror().readers(ValueId{value}));
    }
    lent(self).guard([&] {
      if (value != DAGCUT_NONE) throw Error(fmt::format("the graph has no value {}", value));
    });
    return DagcutIds{};
  };
  refuse = [](const DagcutView* self, DagcutNode id, const DagcutReason* reason) -> DagcutAnswer {
    lent(self).guard(
        [&] { lent(self).node(id).refuse([&] { return copy(required(reason, "a reason")); }); });
    return DAGCUT_NO;
  };
}

NodeView LentView::node(DagcutNode id) const {
  if (id >= graph->node_count) [[unlikely]] {
    throw Error(fmt::format("the graph has no node {}", id));
  }
  return (*scope_)[NodeId{id}];
}

std::unique_ptr<Selector> start_selector(const std::shared_ptr<OpenProperty>& owner) {
  const PluginSelector::StateSize state{owner->selector.state_size};
  return std::unique_ptr<Selector>(new (state) PluginSelector(owner));
}

void* state_of(Selector& selector) noexcept {
  return static_cast<PluginSelector&>(selector).state();
}

}  // namespace dagcut::c
