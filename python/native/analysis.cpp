#include "dagcut/analysis/report.hpp"
#include "dagcut/job/explain.hpp"
#include "dagcut/support/files.hpp"

#include "jobs.hpp"
#include "module.hpp"
#include "native_work.hpp"

namespace dagcut::python {
namespace {

using namespace nb::literals;

struct JobExplanation : Explanation {
  /// What its report must not replace.
  Inputs inputs;
};

JobExplanation explain_job(const Job& job, bool advice) {
  const NativeWork work(advice && job.calls_python());
  const Detail detail = advice ? Detail::advice : Detail::reasons;
  return {explain_outcome(job.model, job.choice, job.outcome, detail), job.outcome.inputs};
}

nb::tuple as_text_and_json(const Explanation& explanation, const auto&... subject) {
  return nb::make_tuple(to_python(to_text(explanation, subject...)),
                        to_python(to_json(explanation, subject...)));
}

template <auto render>
nb::str rendered(const JobExplanation& explanation, nb::handle title) {
  return to_python(render(explanation, text_from(title)));
}

void save_report(const JobExplanation& explanation, nb::handle title, nb::handle path) {
  const std::string heading = text_from(title);
  const std::filesystem::path destination = path_from(path);
  const NativeWork work;
  Outputs outputs;
  write_report(explanation, heading, destination, outputs);
  explanation.inputs.commit(outputs);
}

}  // namespace

void bind_analysis(nb::module_& module) {
  using Self = const JobExplanation&;
  nb::class_<JobExplanation>(module, "Explanation")
      .def("whole", [](Self self) { return as_text_and_json(self); })
      .def("node",
           [](Self self, nb::handle name) {
             return as_text_and_json(self, find_nodes(self, text_from(name)));
           })
      .def("apart",
           [](Self self, nb::handle first, nb::handle second) {
             const NodeIndex from = find_node(self, text_from(first));
             const NodeIndex to = find_node(self, text_from(second));
             return as_text_and_json(self, why_apart(self, from, to));
           })
      .def("html", rendered<to_html>)
      .def("dot", rendered<to_dot>)
      .def("save", save_report);
  module.def("explain", explain_job, "job"_a, "advice"_a);
  module.def("report_has_advice",
             [](nb::handle path) { return detail_for_report(path_from(path)) == Detail::advice; });
}

}  // namespace dagcut::python
