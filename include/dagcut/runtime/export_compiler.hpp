#pragma once

#include "dagcut/partition/compiler.hpp"
#include "dagcut/runtime/c_graphs.hpp"

namespace dagcut::c {

/// The C table of any C++ compiler. Its `data` is the Compiler, and its kernels are Kernels.
class ExportedCompiler {
 public:
  [[nodiscard]] static DagcutCompiler table_for(const Compiler& compiler) noexcept {
    return {.table = DAGCUT_TABLE(DagcutCompiler),
            .data = const_cast<Compiler*>(&compiler),
            .version = version,
            .needs_contents = needs_contents,
            .compile = compile,
            .run = run,
            .destroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); },
            .save = save,
            .load = load};
  }

 private:
  static const Compiler& in(void* data) noexcept { return *static_cast<const Compiler*>(data); }

  static Kernel* hand_over(std::unique_ptr<Kernel> kernel) {
    return &required(kernel.release(), "the kernel");
  }

  static DagcutStatus version(void* data, const DagcutSink* sink, DagcutError* error) noexcept {
    return guarded(error, [&] { sink->write(sink, lend_text(in(data).version())); });
  }

  static DagcutAnswer needs_contents(void* data, const DagcutGraph* subgraph, DagcutValue port,
                                     DagcutError* error) noexcept {
    return guarded(error, [&] {
      return in(data).needs_contents(GraphCopy::of(*subgraph).graph(), ValueId{port});
    });
  }

  static DagcutStatus compile(void* data, const DagcutGraph* subgraph, DagcutAttributes options,
                              void** kernel, DagcutError* error) noexcept {
    return guarded(error, [&] {
      *kernel = hand_over(in(data).compile(GraphCopy::of(*subgraph).graph(), copy(options)));
    });
  }

  static DagcutStatus run(void* kernel, const DagcutBuffers* buffers, DagcutError* error) noexcept {
    return guarded(error, [&] {
      static_cast<const Kernel*>(kernel)->run({buffers->inputs, buffers->input_count},
                                              {buffers->outputs, buffers->output_count});
    });
  }

  static DagcutAnswer save(void* kernel, const DagcutSink* sink, DagcutError* error) noexcept {
    return guarded(error, [&] {
      const auto saved = static_cast<const Kernel*>(kernel)->save();
      if (saved) sink->write(sink, lend_text(*saved));
      return saved.has_value();
    });
  }

  static DagcutStatus load(void* data, DagcutText saved, void** kernel,
                           DagcutError* error) noexcept {
    return guarded(error, [&] { *kernel = hand_over(in(data).load(borrow_text(saved))); });
  }
};

}  // namespace dagcut::c
