#include "dagcut/job/inputs.hpp"

#include <system_error>

#include "dagcut/formats/format.hpp"
#include "dagcut/support/files.hpp"

namespace dagcut {
namespace {

namespace fs = std::filesystem;

/// Empty for a name that no file can have, which whoever opens it reports.
fs::path absolute_name(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

}  // namespace

void Inputs::set_model(const fs::path& path) { model_ = absolute_name(path); }

void Inputs::add(const fs::path& path) { others_.insert(absolute_name(path)); }

void Inputs::commit(Outputs& outputs, const std::optional<fs::path>& new_model) const {
  for (const fs::path& path : others_) outputs.protect(path);
  // By name, not by identity: a hard link to the model is replaced without touching the model.
  if (model_ && model_ != new_model.transform(absolute_name)) outputs.protect(*model_);
  outputs.commit();
}

void save_graph(const Graph& graph, const Inputs& inputs, const fs::path& path,
                std::string_view format) {
  Outputs outputs;
  write_graph(graph, path, outputs, format);
  inputs.commit(outputs, path);
}

}  // namespace dagcut
