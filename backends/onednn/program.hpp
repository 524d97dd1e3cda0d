#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/compiler.hpp"

#include "view.hpp"

// A subgraph as a list of steps over buffers, and the kernel that runs such a list.

namespace dagcut::onednn {

/// Where a step finds its data during one run.
struct Frame {
  dnnl::stream& stream;
  std::span<void* const> inputs;
  void* output;
  void* workspace;
};

/// Fills one buffer from others.
struct Step {
  std::vector<BufferId> inputs{};
  std::size_t output_bytes = 0;
  std::size_t workspace_bytes = 0;
  /// The position of an input whose memory may also serve as the output.
  std::optional<std::size_t> in_place{};
  /// Several threads may call it at once.
  std::function<void(const Frame&)> run{};
};

/// Stands for the contents of a constant.
using Digest = std::array<std::uint64_t, 2>;

/// Memory that starts on a cache line.
class Memory {
 public:
  static constexpr std::size_t alignment = 64;

  explicit Memory(std::size_t bytes = 0) : bytes_(bytes + alignment) {}

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - alignment; }
  [[nodiscard]] std::byte* data() noexcept {
    return bytes_.data() + (-reinterpret_cast<std::uintptr_t>(bytes_.data()) % alignment);
  }

 private:
  Array<std::byte> bytes_;
};

/// More than `bytes`, so that what follows starts on a cache line too.
[[nodiscard]] constexpr std::size_t whole_lines(std::size_t bytes) noexcept {
  return (bytes / Memory::alignment + 1) * Memory::alignment;
}

/// Gives each thread a stretch of `tasks`, and a frame with a stream and `share` bytes of the
/// workspace to itself. Rethrows what `work` throws.
void divide(Int tasks, const Frame& frame, std::size_t share,
            const std::function<void(Int first, Int last, const Frame& own)>& work);

/// What all kernels of one compiler share. Any number of threads may use it.
class Resources {
 public:
  [[nodiscard]] const dnnl::engine& engine() const noexcept { return engine_; }

  /// Null unless some kernel holds that constant.
  [[nodiscard]] std::shared_ptr<Memory> find_constant(const Digest& digest);
  void share_constant(const Digest& digest, const std::shared_ptr<Memory>& constant);

  /// There are as many scratch areas as runs ever overlapped, however many kernels there are.
  [[nodiscard]] Memory borrow_scratch(std::size_t bytes);
  void return_scratch(Memory scratch);

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  std::mutex mutex_;
  std::map<Digest, std::weak_ptr<Memory>> constants_;
  std::size_t next_sweep_ = 0;
  std::vector<Memory> scratch_;
};

/// Sets how many threads OpenMP gives the calling thread, for as long as it lives. 0 keeps it.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads) noexcept;
  ~ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int before_;
};

/// Steps in a running order.
///
/// A step that reads only constants makes a constant, which is known by a digest of how it is made.
/// It runs at most once, in `finish`, and not at all if another kernel holds the result. That is
/// how weights are folded, converted and repacked once for all shapes.
class Program {
 public:
  /// Its kernel runs on as many threads as OpenMP now gives the caller.
  explicit Program(Resources& resources) noexcept : resources_(&resources) {}

  [[nodiscard]] const dnnl::engine& engine() const noexcept { return resources_->engine(); }

  /// The kernel's next input.
  [[nodiscard]] BufferId add_input();
  /// `bytes` must last until `finish`, or as long as `owner`.
  [[nodiscard]] BufferId add_constant(std::string_view bytes,
                                      std::shared_ptr<const void> owner = {});
  /// `meaning` differs between any two steps that make different bytes of the same inputs.
  [[nodiscard]] BufferId add(Step step, std::string_view meaning);
  /// The kernel's next output. If it can, the step that fills `buffer` writes it there directly.
  void add_output(BufferId buffer, std::size_t bytes);

  [[nodiscard]] bool is_constant(BufferId buffer) const noexcept {
    return buffers_[buffer].role == Role::constant;
  }

  using MakeKernel = std::function<std::unique_ptr<Kernel>()>;

  /// Computes the constants, and plans the scratch memory. A run in which an operation is invalid
  /// is left to the kernel from `make_careful`, if that is set.
  [[nodiscard]] std::unique_ptr<Kernel> finish(MakeKernel make_careful) &&;

 private:
  class Planned;

  enum class Role : std::uint8_t { input, output, constant, scratch };

  struct Buffer {
    Role role = Role::scratch;
    /// Empty for an input.
    Step step{};
    /// The position of an input or output, or the offset in the scratch memory.
    std::size_t place = 0;
    std::size_t workspace_place = 0;
    Digest digest{};
    std::shared_ptr<Memory> constant{};
    /// The last buffer whose step needs this one.
    BufferId last_reader = none<BufferId>;
  };

  void trace_needs();
  void compute_constants();
  [[nodiscard]] std::size_t plan_scratch();

  Resources* resources_;
  IdMap<BufferId, Buffer> buffers_;
  std::size_t input_count_ = 0;
  std::size_t output_count_ = 0;
};

}  // namespace dagcut::onednn
