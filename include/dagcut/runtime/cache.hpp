#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "dagcut/partition/backend.hpp"
#include "dagcut/partition/compiler.hpp"

namespace dagcut {

/// Compiles each distinct subgraph once: in this process while its kernel is in use, and across
/// processes if the kernel can be saved. Any number of threads and processes may share one.
class CompileCache {
 public:
  struct Settings {
    /// Nothing keeps kernels in memory only.
    std::optional<std::filesystem::path> folder{};
    /// Beyond this, the entries that were used longest ago are deleted.
    std::uint64_t max_bytes = std::uint64_t{1} << 30U;

    /// The folder is `DAGCUT_CACHE_DIR`, else `$XDG_CACHE_HOME/dagcut`, else `~/.cache/dagcut`.
    [[nodiscard]] static Settings from_environment();
  };

  struct Counts {
    std::uint64_t compiled = 0;
    /// Read from the folder.
    std::uint64_t loaded = 0;
    /// Found in memory.
    std::uint64_t shared = 0;
  };

  explicit CompileCache(Settings settings = Settings::from_environment());
  ~CompileCache();

  /// `subgraph` is as `Compiler::compile` takes it. The kernel keeps its compiler alive.
  /// Throws what the compiler throws. A fault of the folder only costs time.
  [[nodiscard]] std::shared_ptr<const Kernel> kernel(const Backend& backend, const Graph& subgraph,
                                                     const Attributes& options);

  [[nodiscard]] Counts counts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dagcut
