#include "jobs.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include <fmt/format.h>

#include "dagcut/backends/op_set.hpp"
#include "dagcut/formats/onnx.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/job/explain.hpp"
#include "dagcut/job/load_backend.hpp"
#include "dagcut/job/options.hpp"
#include "dagcut/job/overview.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "backends.hpp"
#include "module.hpp"
#include "native_work.hpp"
#include "views.hpp"

namespace dagcut::python {
namespace {

using namespace nb::literals;

ModelSource model_in_memory(const nb::bytes& serialized, const std::filesystem::path& folder) {
  const std::string_view bytes(serialized.c_str(), serialized.size());
  const auto read = [bytes, folder, owner = hold(serialized)](const ReadOptions& options) {
    return read_onnx(bytes, options, folder, owner);
  };
  return {.name = "the model", .read = read};
}

ModelSource model_of(const GraphHandle& handle) {
  const auto read = [graph = handle.window->graph()](const ReadOptions& options) {
    const Format* format = find_format(graph.format());
    return format != nullptr ? format->prepare(graph, options) : graph;
  };
  return {.name = "the graph", .read = read, .inputs = handle.inputs};
}

ModelSource model_from(nb::handle request) {
  const nb::object model = request.attr("model");
  if (nb::isinstance<GraphHandle>(model)) {
    return model_of(nb::cast<const GraphHandle&>(model));
  }
  if (nb::isinstance<nb::bytes>(model)) {
    return model_in_memory(nb::bytes(model), path_from(request.attr("folder")));
  }
  return model_file(path_from(model));
}

template <class Convert>
auto map_from(nb::handle mapping, const Convert& convert) {
  std::map<std::string, std::invoke_result_t<Convert, nb::handle>> converted;
  for (const nb::handle key : mapping) converted.emplace(text_from(key), convert(mapping[key]));
  return converted;
}

void warn(std::string_view text) {
  in_python([&] {
    constexpr int callers_caller = 2;
    imported("warnings", "warn")(to_python(text), imported("dagcut.errors", "ModelWarning"),
                                 callers_caller);
  });
}

ReadOptions read_options_from(nb::handle request) {
  const auto shape_from = [](nb::handle sizes) {
    return vector_from(sizes, number_from<std::int64_t>);
  };
  return {.preparation = {.dims = map_from(request.attr("dims"), number_from<std::int64_t>),
                          .shapes = map_from(request.attr("shapes"), shape_from),
                          .fold_shapes = is_true(request.attr("fold_shapes"))},
          .types_file = optional_from(request.attr("types"), path_from),
          .warn = warn,
          .format = optional_from(request.attr("format"), text_from).value_or(""),
          .copy_weights = true};
}

/// `request` is a `dagcut._request.Request`.
Job job_from(nb::handle request) {
  Choice choice{.read = read_options_from(request)};
  if (const nb::object names = request.attr("ops"); !names.is_none()) {
    choice.backends.push_back(only_operators(vector_from(names, text_from)));
  }
  if (const nb::object names = request.attr("except_ops"); !names.is_none()) {
    choice.backends.push_back(all_operators_except(vector_from(names, text_from)));
  }
  choice.backends.append_range(vector_from(request.attr("backends"), backend_from));
  choice.pass = {
      .options = attributes_from(request.attr("options")),
      .grouping = optional_from(request.attr("grouping"), text_from).and_then(grouping_named),
      .limits = limits_from(request.attr("limits")),
      .require_all = is_true(request.attr("require_all")),
      .explain = true};
  require_known_options(choice.backends, choice.pass.options);
  ModelSource model = model_from(request);
  for (const nb::handle backend : request.attr("backends")) {
    if (!nb::isinstance<nb::str>(backend)) continue;
    if (const std::string name = text_from(backend); names_a_file(name)) model.inputs.add(name);
  }
  return {.model = std::move(model), .choice = std::move(choice)};
}

Job run_partition(nb::handle request, bool only_to_explain) {
  Job job = job_from(request);
  if (only_to_explain) prepare_to_explain(job.choice.backends, job.choice.pass);
  const NativeWork work(job.calls_python());
  job.outcome = partition_model(job.model, job.choice);
  return job;
}

GraphHandle graph_of(const Outcome& outcome) {
  return GraphHandle(outcome.partition.graph, outcome.inputs);
}

GraphHandle run_apply(nb::handle request, nb::handle plan) {
  Job job = job_from(request);
  const std::filesystem::path plan_path = path_from(plan);
  job.model.inputs.add(plan_path);
  const NativeWork work(job.calls_python());
  return graph_of(replay_plan(job.model, read_plan_file(plan_path), job.choice));
}

GraphHandle run_load(nb::handle request) {
  const Job job = job_from(request);
  const NativeWork work;
  const auto [graph, inputs] = read_model(job.model, job.choice.read);
  return GraphHandle(graph, inputs);
}

void save_job(const Job& job, nb::handle model, nb::handle plan, nb::handle split) {
  const Destinations destinations{.model = optional_from(model, path_from),
                                  .plan = optional_from(plan, path_from),
                                  .split = optional_from(split, path_from)};
  const NativeWork work;
  Outcome outcome = job.outcome;  // Saving writes to it, and other threads may be reading.
  Outputs outputs;
  save(outcome, destinations, outputs);
}

/// The arguments of a `dagcut.SubgraphInfo` for each subgraph.
nb::list subgraphs_of(const Job& job) {
  const Partition& partition = job.outcome.partition;
  nb::list subgraphs;
  for (const Trace& trace : partition.traces) {
    const auto& plan = std::get<Plan>(partition.stages[trace.stage]);
    const Scopes scopes(trace.graph);
    for (const Layout& layout : plan.layouts) {
      const auto window = std::make_shared<Window>(scopes[layout.scope].graph);
      for (const SubgraphId id : layout.members.keys()) {
        subgraphs.append(nb::make_tuple(
            layout.serials[id], to_python(plan.backend), to_python(plan.property),
            handles_of(window, layout.members[id]), handles_of(window, layout.inputs[id]),
            handles_of(window, layout.outputs[id])));
      }
    }
  }
  return subgraphs;
}

/// Where the graph's external weights are, if it has any.
nb::object weights_folder(const Graph& graph) {
  for (const Scope& scope : Scopes(graph)) {
    for (const ValueId value : scope.graph.values()) {
      const Tensor* tensor = scope.graph.tensor(value);
      if (tensor && tensor->external()) return to_python(tensor->external()->folder.native());
    }
  }
  return nb::none();
}

nb::object to_onnx(const GraphHandle& self, bool load_external_data) {
  const Graph& graph = self.window->graph();
  const std::string bytes = [&] {
    const NativeWork work;
    return write_onnx(graph);
  }();
  return imported("dagcut._convert", "make_model")(
      nb::bytes(bytes.data(), bytes.size()),
      load_external_data ? weights_folder(graph) : nb::none());
}

void bind_graph(nb::module_& module) {
  using Self = const GraphHandle&;
  static constexpr auto graph = [](Self self) -> const Graph& { return self.window->graph(); };
  nb::class_<GraphHandle>(module, "Graph", "An immutable dataflow graph. It never expires.")
      .def_prop_ro("name", [](Self self) { return to_python(graph(self).name()); })
      .def_prop_ro("format", [](Self self) { return to_python(graph(self).format()); })
      .def_prop_ro("nodes", [](Self self) { return handles_of(self.window, graph(self).nodes()); })
      .def_prop_ro("inputs",
                   [](Self self) { return handles_of(self.window, graph(self).inputs()); })
      .def_prop_ro("outputs",
                   [](Self self) { return handles_of(self.window, graph(self).outputs()); })
      .def("inline",
           [](Self self) {
             const NativeWork work;
             return GraphHandle(inline_fused(graph(self)), self.inputs);
           })
      .def("to_onnx", to_onnx, nb::kw_only(), "load_external_data"_a = true)
      .def(
          "save",
          [](Self self, nb::handle path) {
            const std::filesystem::path destination = path_from(path);
            const NativeWork work;
            save_graph(graph(self), self.inputs, destination);
          },
          "path"_a)
      .def("__str__", [](Self self) { return to_python(to_text(info_of(graph(self)))); })
      .def("__repr__", [](Self self) {
        return to_python(fmt::format("<Graph {} of {}>", in_quotes(graph(self).name()),
                                     counted(graph(self).node_count(), "node")));
      });
}

}  // namespace

bool Job::calls_python() const noexcept {
  return std::ranges::any_of(choice.backends, python::calls_python);
}

std::filesystem::path path_from(nb::handle path) {
  const nb::bytes name(imported("dagcut._checks", "file_name")(path));
  return std::string(name.c_str(), name.size());
}

void bind_jobs(nb::module_& module) {
  bind_graph(module);
  nb::class_<Job>(module, "Job")
      .def_prop_ro("graph", [](const Job& job) { return graph_of(job.outcome); })
      .def("subgraphs", subgraphs_of)
      .def("text", [](const Job& job) { return to_python(to_text(job.outcome)); })
      .def("json", [](const Job& job) { return to_python(to_json(job.outcome)); })
      .def("save", save_job, "model"_a.none(), "plan"_a.none(), "split"_a.none());
  module.def("partition", run_partition, "request"_a, "only_to_explain"_a = false);
  module.def("apply", run_apply);
  module.def("load", run_load);
}

}  // namespace dagcut::python
