#pragma once

#include <mutex>
#include <unordered_map>

#include <oneapi/dnnl/dnnl.hpp>

#include "chain.hpp"

// Products with constant weights use oneDNN's primitives. The Graph API cannot reorder weights into
// the opaque layout that it asks for, so kernels could not share them. Its own cache of repacked
// weights is switched for the whole process and never shrinks; without it, every run repacks.

namespace dagcut::onednn {

/// One step for a chain that starts with a convolution, a transposed one or a product of two
/// matrices. Its weights are a constant. They and its bias are of float32.
[[nodiscard]] BufferId add_weighted_chain(Program& program, const Chain& chain);

[[nodiscard]] bool has_instructions(dnnl::cpu_isa set);

[[nodiscard]] dnnl::memory::desc descriptor(const View& view);

/// The same shape, in a layout that a primitive will choose.
[[nodiscard]] dnnl::memory::desc any_layout(const Dims& dims, Element element);

/// A constant with the elements of `weights` in the layout and the type of `packed`.
[[nodiscard]] BufferId add_packing(Program& program, const View& weights,
                                   const dnnl::memory::desc& packed);

/// A primitive that any number of threads may run, each on data of its own.
class Primitive {
 public:
  /// `arguments` are those that `run` takes, by oneDNN's numbers. It adds the scratchpad.
  /// `team` is how many threads of one parallel region will call it.
  Primitive(const dnnl::primitive_desc& description, std::vector<int> arguments, int team = 1);

  [[nodiscard]] const dnnl::memory::desc& layout(std::size_t position) const {
    return layouts_[position];
  }
  [[nodiscard]] std::size_t scratchpad_bytes() const { return layouts_.back().get_size(); }

  void run(dnnl::stream& stream, std::span<void* const> data, void* scratchpad) const;

 private:
  using Bound = std::unordered_map<int, dnnl::memory>;
  /// Making oneDNN's memory objects takes longer than a small product, so they are reused.
  struct alignas(Memory::alignment) Slot {
    std::mutex mutex;
    Bound bound;
  };

  dnnl::primitive primitive_;
  dnnl::engine engine_;
  std::vector<int> arguments_;
  std::vector<dnnl::memory::desc> layouts_;
  /// One for each thread of a team.
  std::shared_ptr<std::vector<Slot>> slots_;
};

/// A matrix product for one thread. It runs on the source, the weights and the result.
[[nodiscard]] Primitive lone_product(const dnnl::engine& engine, const View& source,
                                     const dnnl::memory::desc& weights, const View& result);

}  // namespace dagcut::onednn
