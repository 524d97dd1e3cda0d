#pragma once

#include <set>
#include <string>
#include <vector>

#include "dagcut/analysis/check_backend.hpp"

#include "analysis/check/sketch.hpp"

namespace dagcut::check {

/// How a backend fared on one graph.
struct Trial {
  std::vector<Fault> faults{};
  /// For each property in order, unless the run failed.
  std::vector<BackendCheck::Work> work{};
  /// The operators that it took, both by name and by domain and name.
  std::set<std::string> taken{};
};

/// Runs one fresh backend under audit, then `repeats` more to see whether they all agree.
[[nodiscard]] Trial run_trial(const BackendFactory& make, const Sketch& sketch,
                              const Attributes& options, int repeats);

}  // namespace dagcut::check
