#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string_view>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

class Outputs;

/// The files that a job has read. No output may replace one, but a model the model it came from.
/// Paths are kept absolute, as the working folder may change before anything is written.
class Inputs {
 public:
  void set_model(const std::filesystem::path& path);
  /// Weights, types, a backend or a plan.
  void add(const std::filesystem::path& path);

  /// Commits `outputs`, among which `new_model` is the model if there is one. Throws Error, with
  /// no file touched, if that would destroy an input.
  void commit(Outputs& outputs, const std::optional<std::filesystem::path>& new_model = {}) const;

 private:
  std::optional<std::filesystem::path> model_;
  std::set<std::filesystem::path> others_;
};

/// `write_graph` for a graph that came from `inputs`: whole or not at all, and sparing them.
void save_graph(const Graph& graph, const Inputs& inputs, const std::filesystem::path& path,
                std::string_view format = {});

}  // namespace dagcut
