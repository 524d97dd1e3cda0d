#include "runtime/graph_loans.hpp"

#include "dagcut/runtime/c_values.hpp"

namespace dagcut::c {
namespace {

// C reads these arrays in place. If one of the C++ structs changes, convert it here instead.
static_assert(offsetof(ValueFlags, origin) == offsetof(DagcutValueFlags, origin) &&
              offsetof(ValueFlags, weight) == offsetof(DagcutValueFlags, weight) &&
              offsetof(ValueFlags, constant) == offsetof(DagcutValueFlags, constant) &&
              offsetof(ValueFlags, graph_output) == offsetof(DagcutValueFlags, graph_output));
static_assert(offsetof(OutputRange, count) == offsetof(DagcutValueRange, count));
static_assert(offsetof(OrderEdge, to) == offsetof(DagcutOrderEdge, to) &&
              offsetof(OrderEdge, kind) == offsetof(DagcutOrderEdge, effect) &&
              std::to_underlying(OrderEdge::Kind::effect) == 1);

template <Id I>
DagcutTexts lend_texts(const Lists<I, char>& texts) noexcept {
  return {texts.starts.data(), texts.items.data()};
}

std::uint32_t count_of(const auto& items) noexcept {
  return static_cast<std::uint32_t>(items.size());
}

}  // namespace

struct GraphLoans::LentCatalogue : DagcutCatalogue {
  explicit LentCatalogue(std::shared_ptr<const GraphTables> lent) : original(std::move(lent)) {
    static_cast<DagcutCatalogue&>(*this) = {.table = DAGCUT_TABLE(DagcutCatalogue),
                                            .slot = &plugins_own,
                                            .operators = lender.each(original->operators),
                                            .types = lender.each(original->types),
                                            .attributes = lender.each(original->attributes),
                                            .devices = lender.each(original->devices),
                                            .operator_count = count_of(original->operators),
                                            .type_count = count_of(original->types),
                                            .attributes_count = count_of(original->attributes),
                                            .device_count = count_of(original->devices)};
  }

  std::shared_ptr<const GraphTables> original;
  Lender lender;
  OwnedSlot plugins_own;
};

struct GraphLoans::LentGraph : DagcutGraph {
  LentGraph(Graph lent, GraphLoans& loans) : original(std::move(lent)) {
    const GraphData& data = original.data();
    auto& shared = loans.catalogues_[data.tables.get()];
    if (!shared) shared = std::make_shared<LentCatalogue>(data.tables);
    needs.push_back(shared);

    const auto hold = [&](const Graph& other) {
      const auto shown = loans.lend(other);
      needs.push_back(shown);
      return shown.get();
    };
    const auto show_body = [&](const Body& body) {
      return DagcutBody{lend_text(body.label), hold(body.graph)};
    };
    const DagcutGraph* const* sources =
        lender.each(data.regions, [&](const auto& cut) { return hold(cut->source); });
    const auto show_region = [&](const FusedRegion& fused) -> DagcutRegion {
      const Regions& cut = *data.regions[fused.source];
      if (cut.nodes.empty()) return {sources[fused.source], {}, {}, {}};
      return {sources[fused.source], lend_ids(cut.nodes[fused.region]),
              lend_ids(cut.inputs[fused.region]), lend_ids(cut.outputs[fused.region])};
    };
    const auto show_tensor = [&](const Tensor& tensor) {
      DagcutTensor shown = lender.lend(tensor);
      if (loans.weights_ == Weights::in_memory) {
        shown.bytes = lend_text(tensor.bytes());
        shown.external = nullptr;
      }
      return shown;
    };
    const auto node_of = [](const FusedRegion& fused) { return index_of(fused.node); };

    static_cast<DagcutGraph&>(*this) = {
        .table = DAGCUT_TABLE(DagcutGraph),
        .slot = &plugins_own,
        .catalogue = shared.get(),
        .name = lend_text(data.name),
        .format = lend_text(data.format),
        .payload = lend_text(data.payload),
        .node_count = count_of(data.ops),
        .value_count = count_of(data.types),
        .depth = data.depth,
        .inputs = lend_ids(data.inputs),
        .captures = lend_ids(data.captures),
        .outputs = lend_ids(data.outputs),
        .node_operators = lend_ids(data.ops).data,
        .node_attributes = lend_ids(data.attributes).data,
        .node_devices = lend_ids(data.devices).data,
        .node_traits = alias<std::uint8_t>(data.traits.data()),
        .node_operands = {data.operands.starts.data(), lend_ids(data.operands.items).data},
        .node_outputs = alias<DagcutValueRange>(data.results.data()),
        .node_names = lend_texts(data.node_names),
        .node_payloads = lend_texts(data.node_payloads),
        .value_producers = lend_ids(data.producers).data,
        .value_types = lend_ids(data.types).data,
        .value_flags = alias<DagcutValueFlags>(data.flags.data()),
        .value_names = lend_texts(data.value_names),
        .value_payloads = lend_texts(data.value_payloads),
        .tensor_owners = lend_ids(data.tensor_owners),
        .tensors = lender.each(data.tensors, show_tensor),
        .body_owners = lend_ids(data.body_owners),
        .bodies = lender.each(data.bodies, show_body),
        .fused_nodes = {lender.each(data.fused, node_of), data.fused.size()},
        .regions = lender.each(data.fused, show_region),
        .order_edges = alias<DagcutOrderEdge>(data.order_edges.data()),
        .order_edge_count = data.order_edges.size(),
    };
  }

  Graph original;
  /// The loans that this one points into.
  std::vector<std::shared_ptr<const void>> needs;
  Lender lender;
  OwnedSlot plugins_own;
};

std::shared_ptr<const DagcutGraph> GraphLoans::lend(const Graph& graph) {
  auto& loan = graphs_[&graph.data()];
  if (!loan) loan = std::make_shared<LentGraph>(graph, *this);
  return loan;
}

void GraphLoans::forget_all_but(const Graph& graph) noexcept {
  std::erase_if(graphs_, [&](const auto& loan) { return loan.first != &graph.data(); });
  std::erase_if(catalogues_, [&](const auto& loan) { return loan.first != &graph.tables(); });
}

}  // namespace dagcut::c
