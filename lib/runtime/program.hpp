#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "dagcut/runtime/executable.hpp"

namespace dagcut {

/// A subgraph for one set of shapes: a kernel, and how its buffers meet the caller's.
struct Program {
  /// One of the caller's arguments, by position, or a weight.
  using Source = std::variant<std::uint32_t, Tensor>;

  struct Output {
    Type type{};
    /// Set if no node computes it.
    std::optional<Source> source{};
    /// Otherwise, the kernel's output that it is. Several may name the same.
    std::uint32_t result = 0;
  };

  std::vector<Source> kernel_inputs{};
  std::vector<Output> outputs{};
  /// Null if there is nothing to compute.
  std::shared_ptr<const Kernel> kernel{};

  /// The memory for each output.
  [[nodiscard]] std::vector<void*> allocate(const Executable::Allocate& allocate) const;
  /// `arguments` must be of the types that it was compiled for.
  void run(std::span<const Buffer> arguments, std::span<void* const> places) const;
};

/// Gives the compiler the graph that its contract promises. Every shape in `graph` is fixed, and
/// `arguments` has the caller's position for each of its inputs. Throws what the compiler throws.
[[nodiscard]] Program compile_program(const Graph& graph, std::span<const std::uint32_t> arguments,
                                      const Toolchain& toolchain);

}  // namespace dagcut
