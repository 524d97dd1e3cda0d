#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/graph/graph.hpp"
#include "dagcut/support/error.hpp"

// The optional part of a backend that makes its fused nodes run.

namespace dagcut {

/// One subgraph, compiled for fixed shapes.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// One buffer for each input and output of the compiled graph, of exactly its type: dense,
  /// row-major, and aligned for its element. No output overlaps another buffer. The pointer of a
  /// buffer without elements may be null. Several threads may call this at once.
  virtual void run(std::span<const void* const> inputs, std::span<void* const> outputs) const = 0;

  /// The bytes from which `Compiler::load` makes this kernel again, on a machine with no compiler.
  [[nodiscard]] virtual std::optional<std::string> save() const { return std::nullopt; }
};

/// Turns a backend's subgraphs into kernels. Several threads may call it at once, and it outlives
/// its kernels. It reports a failure by throwing.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Must change whenever the same graph and options would compile to something else, so it also
  /// names the processor or device if kernels depend on that.
  [[nodiscard]] virtual std::string version() const = 0;

  /// Whether `compile` needs the elements of `port`, an input or a weight of `subgraph`, whose
  /// shapes may still be open.
  ///
  /// No for a weight makes it an input, so that subgraphs that differ only there share a kernel.
  /// Yes for an input, such as the shape of a Reshape, makes it a weight, and each new value of it
  /// compiles again.
  [[nodiscard]] virtual bool needs_contents(const Graph& subgraph, ValueId port) const {
    return subgraph.is_constant(port);
  }

  /// `subgraph` has at least one node, and no names. Every value has a fixed shape, every weight
  /// has its tensor, and arithmetic on shapes has been replaced by weights. Its outputs are
  /// distinct results of nodes. `options` are the caller's.
  [[nodiscard]] virtual std::unique_ptr<Kernel> compile(const Graph& subgraph,
                                                        const Attributes& options) const = 0;

  /// `saved` is whole, and comes from `Kernel::save` under the same `version`.
  [[nodiscard]] virtual std::unique_ptr<Kernel> load(std::string_view /*saved*/) const {
    throw Error("the backend cannot load compiled kernels");
  }
};

}  // namespace dagcut
