#pragma once

#include <filesystem>
#include <string_view>

#include "dagcut/analysis/explanation.hpp"
#include "dagcut/job/job.hpp"

namespace dagcut {

/// Advice partitions the model many times over; reasons come from the one run.
enum class Detail : std::uint8_t { reasons, advice };

/// Loads, partitions and explains. It never fails for `require_all`; otherwise it throws as
/// `partition_model` does. "dagcut/analysis/report.hpp" turns the result into text, JSON or a page.
[[nodiscard]] Explanation explain_model(const ModelSource& model, Choice choice,
                                        Detail detail = Detail::advice);

/// The same for a job that has run already, with `choice.pass.explain` set.
[[nodiscard]] Explanation explain_outcome(const ModelSource& model, const Choice& choice,
                                          const Outcome& outcome, Detail detail = Detail::advice);

/// How much a report of this name shows: a page has advice, and a Graphviz file has none.
/// Throws Error unless the name ends in .html, .htm, .dot or .gv.
[[nodiscard]] Detail detail_for_report(const std::filesystem::path& path);

/// Creates the kind of report that the name calls for in `outputs`. Throws Error.
void write_report(const Explanation& explanation, std::string_view title,
                  const std::filesystem::path& path, Outputs& outputs);

}  // namespace dagcut
