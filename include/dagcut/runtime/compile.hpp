#pragma once

#include <map>
#include <string>
#include <vector>

#include "dagcut/partition/pass.hpp"
#include "dagcut/runtime/executable.hpp"

namespace dagcut {

/// Nodes that stay on the host because the backend could not compile them.
struct CompileFailure {
  /// As `label` names them. Several, if they only fail together.
  std::vector<std::string> nodes{};
  /// Their operators, by position.
  std::vector<std::string> operators{};
  /// The compiler's message. Safe to print.
  std::string cause{};
};

struct CompiledPartition {
  Partition partition{};
  /// For each fused node that the run made in `partition.graph` itself. Their inputs and outputs
  /// match the node's by position.
  std::map<NodeId, Executable> executables{};
  std::vector<CompileFailure> failures{};
};

/// Partitions, and compiles each subgraph whose shapes are fixed. If one fails, bisection finds
/// the nodes at fault; they stay on the host with that reason, and the rest is grouped again.
/// The toolchain's options replace those of `options`.
///
/// Cost: O(f log k) more compilations for f faults among k nodes.
/// Failure: as `partition`; and Error if the backend has no compiler.
[[nodiscard]] CompiledPartition partition_and_compile(const Graph& graph,
                                                      const Toolchain& toolchain,
                                                      const PassOptions& options = {});

}  // namespace dagcut
