#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "dagcut/formats/format.hpp"
#include "dagcut/partition/plan.hpp"

namespace dagcut {

/// The types of a graph's values, for a model whose file does not hold them.
struct ValueTypes {
  std::vector<Type> table{};
  /// For each value, a position in `table`. Empty if the model's own types stand.
  std::vector<std::uint32_t> positions{};

  [[nodiscard]] static ValueTypes of(const Graph& graph);
  /// `graph` with these types; or as it is, if it has another number of values.
  [[nodiscard]] Graph laid_over(const Graph& graph) const;

  friend bool operator==(const ValueTypes&, const ValueTypes&) = default;
};

/// All that is needed to repeat a run on the same model.
struct PlanFile {
  Preparation preparation{};
  /// What the backends' hooks were given.
  Attributes options{};
  std::vector<Stage> stages{};
  ValueTypes types{};

  friend bool operator==(const PlanFile&, const PlanFile&) = default;
};

/// Checks the file's form; `replay` checks that it fits a graph. Throws Error, naming the file.
[[nodiscard]] PlanFile read_plan_file(const std::filesystem::path& path);

void write_plan_file(const PlanFile& plan, const std::filesystem::path& path, Outputs& outputs);

}  // namespace dagcut
