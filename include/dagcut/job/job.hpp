#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dagcut/formats/format.hpp"
#include "dagcut/job/inputs.hpp"
#include "dagcut/job/plan_file.hpp"
#include "dagcut/runtime/compile.hpp"

// Whole jobs, from a model to its partitioned files: all that a front end needs to call.

namespace dagcut {

/// Where a model comes from.
struct ModelSource {
  /// For messages. Safe to print.
  std::string name{};
  /// Its errors name the model.
  std::function<Graph(const ReadOptions&)> read{};
  /// Its file, if it has one, and any others that the job reads apart from it, such as a plan.
  Inputs inputs{};
};

[[nodiscard]] ModelSource model_file(const std::filesystem::path& path);

struct Model {
  Graph graph{};
  /// Those of its source, with the weights files and the file of types.
  Inputs inputs{};
};

/// Reads the model just as `options` say. Throws Error.
[[nodiscard]] Model read_model(const ModelSource& source, ReadOptions options);

/// What to offload, and how.
struct Choice {
  /// In order of priority.
  std::vector<Backend> backends{};
  PassOptions pass{};
  /// The caller's part, such as shapes. What the backends need is added to it.
  ReadOptions read{};
  /// Also compile, into the cache that the environment names: see `partition_and_compile`.
  bool compile = false;
};

/// What became of a job that compiled.
struct Compilation {
  CompileCache::Counts kernels{};
  /// How many subgraphs compile only once their inputs are known.
  std::size_t open = 0;
  std::vector<CompileFailure> failures{};
};

struct Outcome {
  Partition partition{};
  /// With the stages, these three repeat the run.
  Preparation preparation{};
  Attributes options{};
  ValueTypes types{};
  /// The model's own functions that it calls, in order of first call.
  std::vector<std::string> functions{};
  /// How many operators the first plan separates from some of their quantisation nodes.
  std::size_t split_quantised_units = 0;
  Inputs inputs{};
  std::chrono::duration<double> load_time{};
  std::chrono::duration<double> save_time{};
  /// Only if it was asked for.
  std::optional<Compilation> compilation{};
};

/// Reads the model as its backends should see it: with their type rules, and with its functions
/// inlined unless one lists them or the call is pinned. Warns of each name in the backends that
/// neither the model nor its format has. Throws Error.
[[nodiscard]] Graph load_model(const ModelSource& model, const Choice& choice);

/// Loads and partitions. Throws Error, naming the model, or BackendError.
[[nodiscard]] Outcome partition_model(const ModelSource& model, const Choice& choice);

/// Repeats a recorded run. The plan's preparation and options replace those of `choice`, whose
/// backends are needed only for stages with custom hooks, and whose file of types only for a plan
/// that holds none. Throws Error if the plan does not fit.
[[nodiscard]] Outcome replay_plan(const ModelSource& model, const PlanFile& plan,
                                  const Choice& choice = {});

/// The files to write. Each is optional.
struct Destinations {
  std::optional<std::filesystem::path> model{};
  std::optional<std::filesystem::path> plan{};
  /// A folder for each subgraph as a model of its own.
  std::optional<std::filesystem::path> split{};
};

/// Commits the files together with any that `outputs` holds already, so that all appear or none
/// does, and notes the time in `outcome`. Throws Error.
void save(Outcome& outcome, const Destinations& destinations, Outputs& outputs);

}  // namespace dagcut
