#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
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
  /// How many subgraphs, in bodies too, compile only once their inputs are known.
  std::size_t open = 0;
};

/// Whether a property's `uses_to_unshare` is heeded. If not, the subgraphs hold only nodes of the
/// original graph, each at most once.
enum class Duplicates : std::uint8_t { allowed, forbidden };

/// Partitions, and compiles each subgraph whose shapes are fixed. If one fails, bisection finds
/// the nodes at fault; they stay on the host with that reason, and the rest is grouped again.
/// The toolchain's options replace those of `options`.
///
/// Cost: O(f log k) more compilations for f faults among k nodes.
/// Failure: as `partition`; and Error if the backend has no compiler.
[[nodiscard]] CompiledPartition partition_and_compile(const Graph& graph,
                                                      const Toolchain& toolchain,
                                                      PassOptions options = {},
                                                      Duplicates duplicates = Duplicates::allowed);

/// The same for backends in order of priority. Those without a compiler only partition, and at
/// least one must have one.
[[nodiscard]] CompiledPartition partition_and_compile(const Graph& graph,
                                                      std::span<const Backend> backends,
                                                      const std::shared_ptr<CompileCache>& cache,
                                                      const PassOptions& options = {},
                                                      Duplicates duplicates = Duplicates::allowed);

}  // namespace dagcut
