#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include "dagcut/partition/edge_list.hpp"

#include "module.hpp"
#include "native_work.hpp"

// dagcut/edges.py has checked the shapes of the arrays, and that their numbers fit.

namespace dagcut::python {
namespace {

using Vertex = EdgeListPlan::Vertex;

template <class Item, nb::ssize_t... Extents>
using ArrayOf = nb::ndarray<const Item, nb::shape<Extents...>, nb::c_contig, nb::device::cpu>;
using Vertices = ArrayOf<Vertex, -1>;
using Pairs = ArrayOf<Vertex, -1, 2>;
/// A row for each vertex, and a column for each result. The last column serves for further ones.
using Sizes = ArrayOf<std::uint64_t, -1, -1>;

template <class Pair>
std::vector<Pair> pairs_from(const Pairs& rows) {
  std::vector<Pair> pairs(rows.shape(0));
  for (std::size_t row = 0; row < pairs.size(); ++row) pairs[row] = {rows(row, 0), rows(row, 1)};
  return pairs;
}

EdgeListPlan plan_edges(const ArrayOf<Vertex, -1, 3>& edges,
                        const ArrayOf<std::uint8_t, -1>& accepted, nb::handle grouping,
                        const Pairs& unit_members, const Pairs& order_edges,
                        const Vertices& weights, const std::optional<Pairs>& outputs,
                        const std::optional<Sizes>& sizes, nb::handle python_limits) {
  const Limits limits = limits_from(python_limits);
  PlanOptions<Vertex> options{.grouping = grouping_named(text_from(grouping)).value(),
                              .order_edges = pairs_from<std::pair<Vertex, Vertex>>(order_edges),
                              .weights = {weights.data(), weights.data() + weights.size()},
                              .min_nodes = limits.min_nodes,
                              .max_nodes = limits.max_nodes,
                              .max_weight_bytes = limits.max_weight_bytes,
                              .max_subgraphs = limits.max_subgraphs};
  for (const auto [unit, vertex] : pairs_from<std::pair<Vertex, Vertex>>(unit_members)) {
    if (unit >= options.units.size()) options.units.resize(unit + 1);
    options.units[unit].push_back(vertex);
  }
  if (outputs) options.outputs = pairs_from<Result<Vertex>>(*outputs);
  if (sizes) {
    options.size_of = [&table = *sizes](Result<Vertex> result) {
      return table(result.vertex, std::min<std::size_t>(result.index, table.shape(1) - 1));
    };
  }
  static_assert(sizeof(DataEdge) == 3 * sizeof(Vertex));
  const NativeWork work;
  return {{reinterpret_cast<const DataEdge*>(edges.data()), edges.shape(0)},
          {accepted.data(), accepted.size()},
          options};
}

nb::list list_results(std::span<const Result<Vertex>> results) {
  return list_of(results, [](auto result) { return nb::make_tuple(result.vertex, result.index); });
}

nb::object why_apart(const EdgeListPlan& plan, Vertex a, Vertex b) {
  const auto apart = plan.why_apart(a, b);
  if (!apart) return nb::none();
  const Reason reason = apart->reason.value_or(Reason{});
  return nb::make_tuple(std::to_underlying(apart->cause), list_of(apart->path),
                        to_python(apart->reason ? name_of(reason.kind) : ""),
                        to_python(reason.detail));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto set_error = [](const char* kind, const Error& error, const auto&... particulars) {
    const nb::object type = imported("dagcut.errors", kind);
    PyErr_SetObject(type.ptr(), type(error.what(), to_python(error.help()), particulars...).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const CycleError& error) {
    set_error("CycleError", error, list_of(error.cycle()));
  } catch (const VertexRangeError& error) {
    set_error("VertexRangeError", error);
  }
}

}  // namespace

void bind_edges(nb::module_& module) {
  using Plan = const EdgeListPlan&;
  nb::register_exception_translator(translate);
  nb::class_<EdgeListPlan>(module, "EdgeListPlan")
      .def("size", &EdgeListPlan::size)
      .def("lower_bound", &EdgeListPlan::lower_bound)
      .def("members", [](Plan plan, std::size_t group) { return list_of(plan.members(group)); })
      .def("inputs", [](Plan plan, std::size_t group) { return list_results(plan.inputs(group)); })
      .def("outputs",
           [](Plan plan, std::size_t group) { return list_results(plan.outputs(group)); })
      .def("order", [](Plan plan) { return list_of(plan.order()); })
      .def("group_of", &EdgeListPlan::group_of)
      .def("why_apart", why_apart);
  module.def("plan_edges", plan_edges, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace dagcut::python
