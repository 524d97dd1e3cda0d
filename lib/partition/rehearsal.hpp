#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "dagcut/partition/pass.hpp"

#include "partition/mirrored_scopes.hpp"

namespace dagcut {

/// A change to a run, whose effect someone wants to know.
struct Supposition {
  /// It also takes the nodes of `operators` that its selectors leave, each as a unit. Its hooks
  /// are not asked about a subgraph that holds one, as they know nothing of such nodes.
  const Property* property = nullptr;
  std::span<const std::string> operators{};
  /// The last create property that runs is known to accept every subgraph.
  bool last_never_refuses = false;
};

/// How many subgraphs `partition` would make. The last create property's are never built, and
/// where their number is the lower bound they are not even formed.
[[nodiscard]] std::size_t count_subgraphs(const MirroredScopes& graph,
                                          std::span<const Backend> backends,
                                          const PassOptions& options,
                                          const Supposition& supposition);

}  // namespace dagcut
