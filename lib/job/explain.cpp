#include "dagcut/job/explain.hpp"

#include <utility>

#include "dagcut/analysis/report.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/skipped.hpp"

namespace dagcut {

Explanation explain_model(const ModelSource& model, Choice choice, Detail detail) {
  prepare_to_explain(choice.backends, choice.pass);
  return explain_outcome(model, choice, partition_model(model, choice), detail);
}

Explanation explain_outcome(const ModelSource& model, const Choice& choice, const Outcome& outcome,
                            Detail detail) {
  Explanation explanation = [&] {
    const Activity activity("Finding reasons");
    return explain(outcome.partition);
  }();
  note_skipped(explanation, choice.backends, choice.pass.options);
  if (detail == Detail::reasons) return explanation;
  const auto load = [&](std::span<const Backend> backends) {
    Choice changed{
        .backends = {std::from_range, backends}, .pass = choice.pass, .read = choice.read};
    changed.read.warn = nullptr;
    return load_model(model, changed);
  };
  // Advice compiles nothing, but what failed to compile stays on the host in it too.
  PassOptions pass = choice.pass;
  if (outcome.compilation) {
    for (const CompileFailure& failure : outcome.compilation->failures) {
      pass.limits.pinned.append_range(failure.nodes);
    }
  }
  explanation.advice = advise(explanation, choice.backends, pass, {outcome.functions, load});
  return explanation;
}

Detail detail_for_report(const std::filesystem::path& path) {
  const std::filesystem::path ending = path.extension();
  if (ending == ".html" || ending == ".htm") return Detail::advice;
  if (ending == ".dot" || ending == ".gv") return Detail::reasons;
  throw Error("cannot tell what kind of report " + in_quotes(path.string()) + " should be",
              "end its name in .html or .dot");
}

void write_report(const Explanation& explanation, std::string_view title,
                  const std::filesystem::path& path, Outputs& outputs) {
  const Activity activity("Writing the report");
  const auto render = detail_for_report(path) == Detail::advice ? to_html : to_dot;
  outputs.create(path).write(render(explanation, title));
}

}  // namespace dagcut
