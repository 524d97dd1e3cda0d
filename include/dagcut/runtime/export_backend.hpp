#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "dagcut/partition/backend.hpp"
#include "dagcut/partition/cost_model.hpp"
#include "dagcut/runtime/export_compiler.hpp"

/// At file scope in a shared library: makes it a plugin whose backends come from `factory()`.
/// The library links its own dagcut, which need not be the release or the compiler of the dagcut
/// that loads it: only C crosses. It therefore works on a copy of each graph.
#define DAGCUT_EXPORT_BACKEND(factory)                      \
  const DagcutPlugin* dagcut_plugin(uint32_t /*version*/) { \
    return ::dagcut::c::plugin_for<(factory)>();            \
  }                                                         \
  static_assert(true)

namespace dagcut::c {

// These two override nothing that they need not.
struct PlainProperty final : CreateProperty {
  PlainProperty() : CreateProperty("") {}
};
struct PlainSelector final : Selector {
  bool select(NodeView /*seed*/) override { return false; }
};

/// False only if `object` is sure to leave `hook` as it is. That saves copying graphs and regions
/// for a hook that does nothing.
template <class Kind, class Hook>
[[nodiscard]] bool may_override([[maybe_unused]] Kind& object, [[maybe_unused]] Hook hook) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wpmf-conversions"
  std::conditional_t<std::is_same_v<Kind, Selector>, PlainSelector, PlainProperty> plain;
  return (void*)(object.*hook) != (void*)(plain.*hook);  // GCC's bound member functions.
#pragma GCC diagnostic pop
#else
  return true;
#endif
}

/// The C functions of any C++ selector. Its state is a pointer to it.
class ExportedSelector {
 public:
  [[nodiscard]] static Selector& in(void* state) noexcept {
    return **static_cast<Selector**>(state);
  }

  [[nodiscard]] static const DagcutSelector* table() noexcept {
    static constexpr DagcutSelector functions{
        .table = DAGCUT_TABLE(DagcutSelector),
        .state_size = sizeof(Selector*),
        .start = start,
        .finish = [](void* state) { delete &in(state); },
        .judges_nodes_alone = claims<&Selector::judges_nodes_alone>,
        .judged_seed_alone = claims<&Selector::judged_seed_alone>,
        .select = select,
        .select_input = grow<&Selector::select_input>,
        .select_output = grow<&Selector::select_output>,
        .filter = filter,
        .reset = [](void* state,
                    DagcutError* error) { return guarded(error, [&] { in(state).reset(); }); }};
    return &functions;
  }

 private:
  static DagcutStatus start(void* state, void* property, DagcutError* error) noexcept {
    return guarded(error, [&] {
      auto selector = static_cast<Property*>(property)->make_selector();
      if (!selector) throw Error("make_selector returned no selector");
      *static_cast<Selector**>(state) = selector.release();
    });
  }

  template <auto Claim>
  static bool claims(const void* state) noexcept {
    return ((*static_cast<Selector* const*>(state))->*Claim)();
  }

  static DagcutAnswer select(void* state, const DagcutView* shown, DagcutNode seed,
                             DagcutError* error) noexcept {
    return ViewCopy::serve(shown, error,
                           [&](const ViewCopy& view) { return in(state).select(view[seed]); });
  }

  template <auto Question>
  static DagcutAnswer grow(void* state, const DagcutView* shown, DagcutNode member,
                           DagcutNode other, DagcutError* error) noexcept {
    if (!may_override(in(state), Question)) return DAGCUT_NO;
    return ViewCopy::serve(shown, error, [&](const ViewCopy& view) {
      return (in(state).*Question)(view[member], view[other]);
    });
  }

  static DagcutStatus filter(void* state, const DagcutView* shown, DagcutNode* nodes,
                             std::size_t* size, DagcutError* error) noexcept {
    if (!may_override(in(state), &Selector::filter)) return DAGCUT_OK;
    return ViewCopy::serve(shown, error, [&](ViewCopy& view) {
      std::vector<NodeView>& region = view.list({nodes, *size});
      in(state).filter(region);
      const std::size_t room = std::exchange(*size, region.size());  // dagcut refuses more.
      for (std::size_t i = 0; i < std::min(room, *size); ++i) nodes[i] = index_of(region[i].id());
    });
  }
};

/// The C table of any C++ property. Its `data` is the Property.
class ExportedProperty {
 public:
  [[nodiscard]] static DagcutProperty table_for(Property& property, Lender& lender) {
    DagcutProperty table{};
    table.table = DAGCUT_TABLE(DagcutProperty);
    table.name = lend_text(property.name);
    table.attributes = lender.lend(property.attributes);
    table.data = &property;
    table.selector = ExportedSelector::table();
    table.before_pass = before_pass;
    if (may_override(property, &Property::after_pass)) table.after_pass = after_pass;

    auto* creator = dynamic_cast<CreateProperty*>(&property);
    if (creator == nullptr) {
      table.adjust = adjust;
      return table;
    }
    table.settings = settings_of(*creator, lender);
    if (may_override(*creator, &CreateProperty::uses_to_unshare)) table.uses_to_unshare = unshare;
    if (may_override(*creator, &CreateProperty::prepare_inputs)) table.prepare_inputs = prepare;
    if (may_override(*creator, &CreateProperty::create)) table.create = create;
    return table;
  }

 private:
  template <class Kind = CreateProperty>
  static Kind& as(void* data) noexcept {
    return static_cast<Kind&>(*static_cast<Property*>(data));
  }

  static const DagcutSettings* settings_of(const CreateProperty& property, Lender& lender) {
    const auto limit = [](auto most) { return DagcutLimit{most.has_value(), most.value_or(0)}; };
    const Limits& limits = property.limits;
    return lender.keep(DagcutSettings{.table = DAGCUT_TABLE(DagcutSettings),
                                      .grouping = std::to_underlying(property.grouping),
                                      .ports = std::to_underlying(property.ports),
                                      .min_nodes = limits.min_nodes,
                                      .max_nodes = limit(limits.max_nodes),
                                      .max_weight_bytes = limit(limits.max_weight_bytes),
                                      .max_subgraphs = limit(limits.max_subgraphs),
                                      .boundary_type = limits.boundary_type ? allows : nullptr,
                                      .equal_devices = limits.equal_devices,
                                      .pinned = lender.each(limits.pinned),
                                      .pinned_count = limits.pinned.size()});
  }

  static DagcutAnswer allows(void* data, const DagcutType* type, DagcutError* error) noexcept {
    return guarded(error, [&] { return as(data).limits.boundary_type(copy(*type)); });
  }

  static DagcutStatus before_pass(void* data, const DagcutPass* pass, DagcutError* error) noexcept {
    return guarded(error, [&] {
      auto& property = as<Property>(data);
      for (const auto& [name, value] : copy(pass->attributes)) property.attributes.set(name, value);
      if (!may_override(property, &Property::before_pass)) return;
      property.before_pass(GraphCopy::of(*pass->graph).graph(), copy(pass->options));
      if (const auto* creator = dynamic_cast<const CreateProperty*>(&property)) {
        Lender lender;
        pass->configure(pass, settings_of(*creator, lender));
      }
    });
  }

  static DagcutStatus after_pass(void* data, const DagcutPass* pass, DagcutError* error) noexcept {
    return guarded(error, [&] {
      as<Property>(data).after_pass(GraphCopy::of(*pass->graph).graph(), copy(pass->options));
    });
  }

  static DagcutStatus unshare(void* data, const DagcutView* shown, const DagcutUses* uses,
                              DagcutError* error) noexcept {
    return ViewCopy::serve(shown, error, [&](const ViewCopy& view) {
      for (const Use use : as(data).uses_to_unshare(view.view())) {
        uses->add(uses, index_of(use.node), use.position);
      }
    });
  }

  /// Calls `work(subgraph, feeds)`.
  static DagcutStatus on_subgraph(void* data, const DagcutSubgraph* shown, DagcutError* error,
                                  const auto& work) noexcept {
    return ViewCopy::serve(shown->view, error, [&](ViewCopy& view) {
      const Subgraph::Site site = view.site_of(*shown, as(data).ports, ExportedSelector::in);
      std::vector<Feed> feeds = copy_each(shown->feeds, shown->feed_count);
      work(Subgraph(site, SubgraphId{}, shown->id, feeds), feeds);
    });
  }

  static DagcutStatus prepare(void* data, const DagcutSubgraph* shown,
                              DagcutError* error) noexcept {
    return on_subgraph(data, shown, error, [&](const Subgraph& subgraph, std::vector<Feed>& feeds) {
      as(data).prepare_inputs(subgraph, feeds);
      Lender lender;
      shown->set_feeds(shown, lender.each(feeds), feeds.size());
    });
  }

  static DagcutStatus create(void* data, const DagcutSubgraph* shown, DagcutError* error) noexcept {
    return on_subgraph(data, shown, error, [&](const Subgraph& subgraph, const auto& /*feeds*/) {
      const Decision decision = as(data).create(subgraph);
      if (const auto* decline = std::get_if<Decline>(&decision)) {
        shown->decline(shown, lend_text(decline->reason));
      } else if (const auto* evict = std::get_if<Evict>(&decision)) {
        shown->evict(shown, lend_ids(evict->nodes), lend_text(evict->reason));
      } else {
        Lender lender;
        shown->replace(shown, lender.one(std::get<Replacement>(decision)));
      }
    });
  }

  static DagcutStatus adjust(void* data, const DagcutEdits* shown, DagcutError* error) noexcept {
    return ViewCopy::serve(shown->view, error, [&](ViewCopy& view) {
      const Candidate candidate{view.list(shown->candidate.nodes),
                                &ExportedSelector::in(shown->candidate.state)};
      std::map<NodeId, Attributes> changed;
      Edits edits(candidate, changed);
      as<AdjustProperty>(data).adjust(candidate, edits);
      // Setting them all anew keeps their order too.
      Lender lender;
      for (const auto& [node, attributes] : changed) {
        for (const Attribute& old : view.view()[node].attributes()) {
          shown->remove(shown, index_of(node), lend_text(old.name));
        }
        for (const Attribute& own : attributes) shown->set(shown, index_of(node), lender.one(own));
      }
    });
  }
};

/// A Backend with its C tables.
class ExportedBackend : public DagcutBackend {
 public:
  explicit ExportedBackend(Backend made) : DagcutBackend{}, backend_(std::move(made)) {
    validate(backend_);
    table = DAGCUT_TABLE(DagcutBackend);
    name = lend_text(backend_.name);
    description = lend_text(backend_.description);
    attributes = lender_.lend(backend_.attributes);
    properties = lender_.each(backend_.properties, [&](const auto& property) {
      return lender_.keep(ExportedProperty::table_for(*property, lender_));
    });
    property_count = backend_.properties.size();
    operators = lender_.each(backend_.operators);
    operator_count = backend_.operators.size();
    type_rules = lender_.each(backend_.type_rules, [&](TypeRule& rule) {
      return lender_.keep(DagcutTypeRule{DAGCUT_TABLE(DagcutTypeRule), lend_text(rule.domain),
                                         lend_text(rule.op), &rule, infer});
    });
    type_rule_count = backend_.type_rules.size();
    data = backend_.costs.get();
    if (backend_.costs) price = fill_in_prices;
    if (backend_.compiler) compiler = lender_.keep(ExportedCompiler::table_for(*backend_.compiler));
  }

 private:
  static DagcutStatus infer(void* rule, const DagcutInference* shown, DagcutError* error) noexcept {
    return guarded(error, [&] {
      const auto inputs = copy_each(shown->inputs, shown->input_count);
      Lender lender;
      for (const Type& type :
           static_cast<TypeRule*>(rule)->infer(inputs, copy(shown->attributes))) {
        shown->add_output(shown, lender.one(type));
      }
    });
  }

  static DagcutStatus fill_in_prices(void* costs, const DagcutPricing* shown,
                                     DagcutError* error) noexcept {
    return guarded(error, [&] {
      GraphCopy& scope = GraphCopy::of(*shown->graph);
      const Graph& graph = scope.graph();
      const Colours accepted(std::from_range,
                             borrow_ids<Colour>({shown->accepted, graph.node_count()}));
      const Prices prices = static_cast<CostModel*>(costs)->prices(
          {GraphCopy::of(*shown->model).graph(), GraphView(graph, scope.mirror()), accepted,
           copy(shown->options)});
      if (prices.host.size() != graph.node_count() || prices.device.size() != graph.node_count() ||
          prices.transfer.size() != graph.value_count()) {
        throw Error("its costs do not match the graph's nodes and values");
      }
      std::ranges::copy(prices.host, shown->host);
      std::ranges::copy(prices.device, shown->device);
      std::ranges::copy(prices.transfer, shown->transfer);
      *shown->launch = prices.launch;
    });
  }

  Backend backend_;
  Lender lender_;
};

/// The plugin table for the backends that `Factory` makes.
template <auto Factory>
[[nodiscard]] const DagcutPlugin* plugin_for() noexcept {
  static constexpr DagcutPlugin plugin{
      .table = DAGCUT_TABLE(DagcutPlugin),
      .open =
          [](const DagcutBackend** backend, DagcutError* error) {
            return guarded(
                error, [&] { *backend = std::make_unique<ExportedBackend>(Factory()).release(); });
          },
      .close =
          [](const DagcutBackend* backend) {
            delete static_cast<const ExportedBackend*>(backend);
          }};
  return &plugin;
}

}  // namespace dagcut::c
