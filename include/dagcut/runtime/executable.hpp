#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/runtime/cache.hpp"

namespace dagcut {

/// What turns subgraphs into kernels. Copies share the compiler and the cache.
struct Toolchain {
  /// It must have a compiler.
  Backend backend{};
  Attributes options{};
  std::shared_ptr<CompileCache> cache = std::make_shared<CompileCache>();
};

/// Throws Error unless the backend can run its subgraphs.
void require_compiler(const Backend& backend);

/// A dense, row-major array that the caller owns.
struct Buffer {
  ElementType element = ElementType::unknown;
  std::span<const std::int64_t> shape{};
  const void* data = nullptr;
};

/// The backend could not compile a subgraph.
class CompileError : public Error {
 public:
  explicit CompileError(const Error& error) noexcept : Error(error) {}
};

/// A subgraph that runs on a backend. It compiles for each set of input shapes on first use, and
/// keeps the kernels of the last `kept_kernels` sets. Copies share them, and any number of threads
/// may run one.
class Executable {
 public:
  static constexpr std::size_t kept_kernels = 64;

  /// Returns the memory for an output, given its position and its type.
  using Allocate = std::function<void*(std::size_t output, const Type& type)>;

  /// `subgraph` is what `Graph::fused_body` or `Subgraph::extract` returns. Nothing is compiled
  /// yet. Throws Error if the backend has no compiler.
  Executable(const Graph& subgraph, const Toolchain& toolchain);

  /// The positions, among the subgraph's inputs, of those that `run` takes: all but the weights
  /// that it holds.
  [[nodiscard]] std::span<const std::size_t> arguments() const noexcept;

  /// Compiles now if nothing that the compiler needs is open, and returns whether that is so.
  /// Throws CompileError.
  bool compile() const;  // NOLINT(modernize-use-nodiscard)

  /// Throws Error if a buffer does not fit its type, CompileError, or BackendError.
  void run(std::span<const Buffer> inputs, const Allocate& allocate) const;

  /// All that `load` needs, weights included. Throws Error if a shape is open or the kernel cannot
  /// be saved.
  [[nodiscard]] std::string save() const;
  /// Compiles nothing. Throws Error if `saved` is damaged, or from another backend or version.
  [[nodiscard]] static Executable load(std::string_view saved, const Backend& backend);

 private:
  struct State;
  explicit Executable(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace dagcut
