#include "dagcut/c/edges.h"

#include "dagcut/partition/edge_list.hpp"
#include "dagcut/runtime/c_values.hpp"

struct DagcutEdgePlan : dagcut::EdgeListPlan {
  using EdgeListPlan::EdgeListPlan;
};

namespace dagcut::c {
namespace {

using Vertex = EdgeListPlan::Vertex;

static_assert(DAGCUT_APART_ON_HOST == std::to_underlying(ApartCause::on_host) + 1);
static_assert(DAGCUT_APART_GROUPING == std::to_underlying(ApartCause::grouping) + 1);

/// `guarded`, with a status of its own for each of planning's errors.
template <class Work>
DagcutStatus classified(DagcutError* error, const Work& work) noexcept {
  DagcutStatus kind = DAGCUT_OK;
  const DagcutStatus status = guarded(error, [&] {
    try {
      work();
    } catch (const CycleError&) {
      kind = DAGCUT_CYCLE;
      throw;
    } catch (const VertexRangeError&) {
      kind = DAGCUT_OUT_OF_RANGE;
      throw;
    }
  });
  return kind == DAGCUT_OK ? status : kind;
}

std::vector<Vertex> copy_vertices(DagcutIds list) {
  return {std::from_range, array(list.data, list.size)};
}

PlanOptions<Vertex> options_of(const DagcutEdgeList& graph, std::uint32_t grouping) {
  PlanOptions<Vertex> options{.grouping = enumerator(grouping, Grouping::fewest, "a grouping"),
                              .weights = copy_vertices(graph.weights),
                              .min_nodes = graph.min_nodes,
                              .max_nodes = copy_limit<std::size_t>(graph.max_nodes),
                              .max_weight_bytes = copy_limit<std::uint64_t>(graph.max_weight_bytes),
                              .max_subgraphs = copy_limit<std::size_t>(graph.max_subgraphs)};
  for (const DagcutIds unit : array(graph.units, graph.unit_count)) {
    options.units.push_back(copy_vertices(unit));
  }
  for (const DagcutEdge edge : array(graph.order_edges, graph.order_edge_count)) {
    options.order_edges.emplace_back(edge.from, edge.to);
  }
  const auto outputs = array(alias<Result<Vertex>>(graph.outputs.data), graph.outputs.size);
  if (outputs.data() != nullptr) options.outputs.emplace(std::from_range, outputs);
  if (graph.size_of != nullptr) {
    options.size_of = [&graph](Result<Vertex> result) {
      return graph.size_of(graph.context, {result.vertex, result.index});
    };
  }
  return options;
}

DagcutResults lend_results(std::span<const Result<Vertex>> results) noexcept {
  return {alias<DagcutResult>(results.data()), results.size()};
}

struct KeptApart {
  Apart<Vertex> apart;
  Lender lender{};
};

}  // namespace
}  // namespace dagcut::c

using namespace dagcut;
using namespace dagcut::c;

DagcutStatus dagcut_plan_edges(const DagcutEdgeList* graph, uint32_t grouping,
                               DagcutEdgePlan** plan, DagcutError* error) {
  return classified(error, [&] {
    required(plan, "the place for the plan") = nullptr;
    const auto list = DAGCUT_READ_TABLE(DagcutEdgeList, graph, max_subgraphs);
    *plan = new DagcutEdgePlan(array(alias<DataEdge>(list.edges), list.edge_count),
                               array(list.accepted, list.vertex_count), options_of(list, grouping));
  });
}

void dagcut_edge_plan_free(DagcutEdgePlan* plan) { delete plan; }

size_t dagcut_edge_plan_size(const DagcutEdgePlan* plan) {
  return plan == nullptr ? 0 : plan->size();
}

size_t dagcut_edge_plan_lower_bound(const DagcutEdgePlan* plan) {
  return plan == nullptr ? 0 : plan->lower_bound();
}

DagcutIds dagcut_edge_plan_order(const DagcutEdgePlan* plan) {
  return plan == nullptr ? DagcutIds{} : lend_ids(plan->order());
}

DagcutStatus dagcut_edge_plan_group(const DagcutEdgePlan* plan, size_t number, DagcutGroup* group,
                                    DagcutError* error) {
  return classified(error, [&] {
    const EdgeListPlan& groups = required(plan, "the plan");
    required(group, "the place for the group") = {.members = lend_ids(groups.members(number)),
                                                  .inputs = lend_results(groups.inputs(number)),
                                                  .outputs = lend_results(groups.outputs(number))};
  });
}

DagcutStatus dagcut_edge_plan_group_of(const DagcutEdgePlan* plan, uint32_t vertex,
                                       uint32_t* number, DagcutError* error) {
  return classified(error, [&] {
    required(number, "the place for the number") =
        static_cast<uint32_t>(required(plan, "the plan").group_of(vertex).value_or(DAGCUT_NONE));
  });
}

DagcutStatus dagcut_edge_plan_why_apart(const DagcutEdgePlan* plan, uint32_t a, uint32_t b,
                                        DagcutApart* apart, DagcutError* error) {
  return classified(error, [&] {
    required(apart, "the place for the answer") = {};
    auto found = required(plan, "the plan").why_apart(a, b);
    if (!found) return;
    auto kept = std::make_unique<KeptApart>(std::move(*found));
    const auto& [cause, path, reason] = kept->apart;
    *apart = {.cause = std::to_underlying(cause) + 1U,
              .path = lend_ids(path),
              .reason = reason ? kept->lender.one(*reason) : nullptr,
              .storage = slot_for(kept.release())};
  });
}

void dagcut_apart_free(DagcutApart* apart) {
  if (apart != nullptr) const OwnedSlot released(std::exchange(*apart, {}).storage);
}
