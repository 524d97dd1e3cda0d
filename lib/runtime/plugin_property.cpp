#include "runtime/plugin_property.hpp"

#include <fmt/format.h>

namespace dagcut::c {
namespace {

using Owner = std::shared_ptr<OpenProperty>;

constexpr std::size_t max_state_bytes = DAGCUT_MAX_STATE_SIZE;

void configure(CreateProperty& property, const DagcutSettings* table, const Owner& owner) {
  static_assert(DAGCUT_GROUP_FEWEST == std::to_underlying(Grouping::fewest));
  static_assert(DAGCUT_PORTS_PER_USE == std::to_underlying(Ports::per_use));
  const auto settings = DAGCUT_READ_TABLE(DagcutSettings, table, pinned_count);
  property.grouping = enumerator(settings.grouping, Grouping::fewest, "a grouping");
  property.ports = enumerator(settings.ports, Ports::per_use, "a way to count ports");
  property.limits = {.min_nodes = settings.min_nodes,
                     .max_nodes = copy_limit<std::size_t>(settings.max_nodes),
                     .max_weight_bytes = copy_limit<std::uint64_t>(settings.max_weight_bytes),
                     .max_subgraphs = copy_limit<std::size_t>(settings.max_subgraphs),
                     .equal_devices = settings.equal_devices,
                     .pinned = copy_each(settings.pinned, settings.pinned_count)};
  if (settings.boundary_type == nullptr) return;
  property.limits.boundary_type = [owner, allows = settings.boundary_type](const Type& type) {
    Lender lender;
    return call("boundary_type", allows, owner->hooks.data, lender.one(type)) != DAGCUT_NO;
  };
}

struct LentPass : Lent<DagcutPass, LentPass> {
  LentPass(Property& property, const Owner& owner, const Graph& shown, const Attributes& callers)
      : property(property), owner(owner), loan(owner->backend->loans.lend(shown)) {
    graph = loan.get();
    options = lender.lend(callers);
    attributes = lender.lend(property.attributes);
    configure = [](const DagcutPass* table, const DagcutSettings* settings) {
      serve(table, [&](const LentPass& self) {
        auto* creator = dynamic_cast<CreateProperty*>(&self.property);
        if (creator == nullptr) throw Error("an adjust property has no settings");
        c::configure(*creator, settings, self.owner);
      });
    };
  }

  Property& property;
  const Owner& owner;
  std::shared_ptr<const DagcutGraph> loan;
  Lender lender;
};

struct LentUses : Lent<DagcutUses, LentUses> {
  LentUses() {
    add = [](const DagcutUses* table, DagcutNode node, std::uint32_t position) {
      serve(table, [&](const LentUses& self) { self.uses.emplace_back(NodeId{node}, position); });
    };
  }

  mutable std::vector<Use> uses;
};

DagcutCandidate lend_candidate(Lender& lender, const Candidate& candidate) {
  const auto id_of = [](NodeView node) { return index_of(node.id()); };
  return {{lender.each(candidate.nodes, id_of), candidate.nodes.size()},
          state_of(*candidate.selector)};
}

struct LentSubgraph : Lent<DagcutSubgraph, LentSubgraph> {
  LentSubgraph(const Subgraph& shown, const Owner& owner)
      : subgraph(shown), lent_view(LentView::of(shown.scope(), owner)) {
    const auto chosen = shown.candidates();
    view = &lent_view;
    id = shown.id();
    nodes = lend_ids(shown.nodes().base());
    inputs = lend_ids(shown.inputs().base());
    outputs = lend_ids(shown.outputs().base());
    candidates = lender.each(chosen, [&](const auto& one) { return lend_candidate(lender, one); });
    candidate_count = chosen.size();
    feeds = lender.each(shown.feeds());
    feed_count = shown.feeds().size();

    extract = [](const DagcutSubgraph* table) {
      const DagcutGraph* graph = nullptr;
      serve(table, [&](const LentSubgraph& self) {
        if (!self.extracted) self.extracted = GraphLoans().lend(self.subgraph.extract());
        graph = self.extracted.get();
      });
      return graph;
    };
    set_feeds = [](const DagcutSubgraph* table, const DagcutFeed* list, std::size_t count) {
      serve(table, [&](const LentSubgraph& self) { self.new_feeds = copy_each(list, count); });
    };
    replace = [](const DagcutSubgraph* table, const DagcutReplacement* node) {
      serve(table, [&](const LentSubgraph& self) {
        self.decision = copy(DAGCUT_READ_TABLE(DagcutReplacement, node, output_count));
      });
    };
    decline = [](const DagcutSubgraph* table, DagcutText reason) {
      serve(table, [&](const LentSubgraph& self) { self.decision = Decline{copy(reason)}; });
    };
    evict = [](const DagcutSubgraph* table, DagcutIds members, DagcutText reason) {
      serve(table, [&](const LentSubgraph& self) {
        self.decision = Evict{{std::from_range, borrow_ids<NodeId>(members)}, copy(reason)};
      });
    };
  }

  const Subgraph& subgraph;
  const LentView& lent_view;
  Lender lender;
  mutable std::shared_ptr<const DagcutGraph> extracted;
  mutable std::optional<std::vector<Feed>> new_feeds;
  mutable std::optional<Decision> decision;
};

struct LentEdits : Lent<DagcutEdits, LentEdits> {
  LentEdits(const Candidate& shown, Edits& edits, const Owner& owner)
      : edits(edits), lent_view(LentView::of(shown.nodes.front().scope(), owner)) {
    view = &lent_view;
    candidate = lend_candidate(lender, shown);
    set = [](const DagcutEdits* table, DagcutNode node, const DagcutAttribute* attribute) {
      serve(table, [&](const LentEdits& self) {
        auto [name, value] = copy(required(attribute, "an attribute"));
        self.edits.set(self.lent_view.node(node), name, std::move(value));
      });
    };
    remove = [](const DagcutEdits* table, DagcutNode node, DagcutText name) {
      serve(table, [&](const LentEdits& self) {
        self.edits.remove(self.lent_view.node(node), borrow_text(name));
      });
    };
  }

  Edits& edits;
  const LentView& lent_view;
  Lender lender;
};

/// What the two kinds of property have in common.
template <class Kind>
class PluginProperty : public Kind {
 public:
  PluginProperty(Owner owner, Place place)
      : Kind(copy(owner->hooks.name)), owner_(std::move(owner)), place_(place) {
    this->attributes = copy(hooks().attributes);
  }

  std::unique_ptr<Selector> make_selector() final { return start_selector(owner_); }

  void before_pass(const Graph& graph, const Attributes& options) final {
    if (place_.first) owner_->backend->loans.forget();  // The last run may have failed.
    announce("before_pass", hooks().before_pass, graph, options);
  }

  void after_pass(const Graph& graph, const Attributes& options) final {
    announce("after_pass", hooks().after_pass, graph, options);
    if (place_.last) owner_->backend->loans.forget();
  }

 protected:
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }
  [[nodiscard]] const DagcutProperty& hooks() const noexcept { return owner_->hooks; }

  /// Calls a hook that is given `lent` and, through it, `view`.
  void run(std::string_view name, auto hook, const LentView& view, const auto& lent) const {
    lent.call(name, [&](DagcutError* error) {
      const DagcutStatus status = hook(hooks().data, &lent, error);
      view.rethrow();
      return status;
    });
  }

 private:
  void announce(std::string_view name, auto hook, const Graph& graph, const Attributes& options) {
    if (hook == nullptr) return;
    const LentPass pass(*this, owner_, graph, options);
    pass.call(name, hook, hooks().data, &pass);
  }

  Owner owner_;
  Place place_;
};

class PluginCreator final : public PluginProperty<CreateProperty> {
 public:
  PluginCreator(Owner opened, Place place) : PluginProperty(std::move(opened), place) {
    if (hooks().settings != nullptr) configure(*this, hooks().settings, owner());
  }

  std::vector<Use> uses_to_unshare(const GraphView& graph) override {
    if (hooks().uses_to_unshare == nullptr) return {};
    const LentView& view = LentView::of(graph, owner());
    const LentUses lent;
    const auto hook = [&](void* data, const DagcutUses* uses, DagcutError* error) {
      return hooks().uses_to_unshare(data, &view, uses, error);
    };
    run("uses_to_unshare", hook, view, lent);
    return std::move(lent.uses);
  }

  void prepare_inputs(const Subgraph& subgraph, std::vector<Feed>& feeds) override {
    if (hooks().prepare_inputs == nullptr) return;
    const LentSubgraph lent(subgraph, owner());
    run("prepare_inputs", hooks().prepare_inputs, lent.lent_view, lent);
    if (lent.decision) throw Error("only create may replace, decline or evict");
    if (lent.new_feeds) feeds = std::move(*lent.new_feeds);
  }

  Decision create(const Subgraph& subgraph) override {
    if (hooks().create == nullptr) return Replacement{};
    const LentSubgraph lent(subgraph, owner());
    run("create", hooks().create, lent.lent_view, lent);
    if (lent.new_feeds) throw Error("only prepare_inputs may set the feeds");
    return std::move(lent.decision).value_or(Replacement{});
  }
};

class PluginAdjuster final : public PluginProperty<AdjustProperty> {
 public:
  using PluginProperty::PluginProperty;

  void adjust(const Candidate& candidate, Edits& edits) override {
    const LentEdits lent(candidate, edits, owner());
    run("adjust", hooks().adjust, lent.lent_view, lent);
  }
};

}  // namespace

std::shared_ptr<Property> open_property(const std::shared_ptr<OpenBackend>& backend,
                                        const DagcutProperty* table, Place place) {
  const auto hooks = DAGCUT_READ_TABLE(DagcutProperty, table, adjust);
  const auto selector = DAGCUT_READ_TABLE(DagcutSelector, hooks.selector, reset);
  if (selector.select == nullptr) throw Error("its selector has no `select`");
  if (selector.state_size > max_state_bytes) {
    throw Error(
        fmt::format("its selector's state is larger than {}", counted(max_state_bytes, "byte")),
        "allocate the rest in `start`");
  }
  auto owner = std::make_shared<OpenProperty>(backend, hooks, selector);
  if (hooks.adjust == nullptr) return std::make_shared<PluginCreator>(std::move(owner), place);
  if (hooks.settings != nullptr || hooks.uses_to_unshare != nullptr ||
      hooks.prepare_inputs != nullptr || hooks.create != nullptr) {
    throw Error("it has `adjust`, and also what only a create property may have",
                "make it two properties");
  }
  return std::make_shared<PluginAdjuster>(std::move(owner), place);
}

}  // namespace dagcut::c
