#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace dagcut {

/// How long one run of the model takes by its backends' costs, in seconds.
struct Estimate {
  /// With everything on the host.
  double before = 0;
  double after = 0;
};

/// The figures of a run, over all its properties. Nodes in bodies count; constant nodes never do.
struct Summary {
  std::size_t nodes = 0;
  std::size_t offloaded = 0;
  std::size_t adjusted = 0;
  std::size_t subgraphs = 0;
  /// For the units finally offloaded, summed over properties and the bodies left on the host.
  std::size_t lower_bound = 0;
  /// Over all subgraphs, the sizes of their outputs and of their inputs that are not weights.
  std::uint64_t boundary_bytes = 0;
  /// How many distinct values among those had an unknown dimension or type, counted as 1.
  std::size_t unknown_sizes = 0;
  /// How many nodes of each operator stay on the host.
  std::map<std::string, std::size_t> host_operators{};
  /// Only if a backend with costs made a plan.
  std::optional<Estimate> estimate{};

  /// The mirror, selection and grouping.
  std::chrono::duration<double> plan_time{};
  /// Boundaries, running order, hooks, fused nodes and rewiring.
  std::chrono::duration<double> rewrite_time{};
};

}  // namespace dagcut
