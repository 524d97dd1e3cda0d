#pragma once

#include <filesystem>
#include <vector>

#include "dagcut/formats/format.hpp"
#include "dagcut/partition/plan.hpp"

namespace dagcut {

/// All that is needed to repeat a run on the same model.
struct PlanFile {
  Preparation preparation{};
  /// What the backends' hooks were given.
  Attributes options{};
  std::vector<Stage> stages{};

  friend bool operator==(const PlanFile&, const PlanFile&) = default;
};

/// Checks the file's form; `replay` checks that it fits a graph. Throws Error, naming the file.
[[nodiscard]] PlanFile read_plan_file(const std::filesystem::path& path);

void write_plan_file(const PlanFile& plan, const std::filesystem::path& path, Outputs& outputs);

}  // namespace dagcut
