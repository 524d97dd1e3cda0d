// A whole backend that runs: it turns element-wise subgraphs into C, and compiles that.

#include <sys/utsname.h>

#include "dagcut/runtime/export_backend.hpp"
#include "dagcut/selectors/repertoire.hpp"

#include "machine_code.hpp"
#include "source.hpp"

namespace dagcut::c_codegen {
namespace {

class LibraryKernel final : public Kernel {
 public:
  explicit LibraryKernel(std::string bytes)
      : bytes_(std::move(bytes)),
        library_(bytes_),
        entry_(reinterpret_cast<Entry>(library_.symbol(entry_name))) {}

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) const override {
    entry_(inputs.data(), outputs.data());
  }

  [[nodiscard]] std::optional<std::string> save() const override { return bytes_; }

 private:
  std::string bytes_;
  LoadedLibrary library_;
  Entry entry_;
};

class CodeGenerator final : public Compiler {
 public:
  /// Raise the number with any change to the source or the flags. The C compiler is left out: it
  /// does not change what a kernel computes, and a machine that only loads kernels has none.
  [[nodiscard]] std::string version() const override {
    utsname system{};
    ::uname(&system);
    return std::string("1 for ") + system.machine;
  }

  /// Weights come with each run, so blocks that differ only in their weights share a kernel.
  [[nodiscard]] bool needs_contents(const Graph& /*subgraph*/, ValueId /*port*/) const override {
    return false;
  }

  [[nodiscard]] std::unique_ptr<Kernel> compile(const Graph& subgraph,
                                                const Attributes& /*options*/) const override {
    return std::make_unique<LibraryKernel>(build_library(source_for(subgraph)));
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(std::string_view saved) const override {
    return std::make_unique<LibraryKernel>(std::string(saved));
  }
};

Backend backend() {
  using namespace constraints;
  const ValueTest float32 = element_types({ElementType::float32});
  // Before opset 7 ONNX broadcast by another rule, and before 11 Clip's bounds were attributes.
  const OperatorSet element_wise{
      .names = operators(),
      .defaults = {domain({""}), opset({.min = 7}), on_data(float32)},
      .constraints = {{"Clip", {opset({.min = 11})}}, {"Pow", {on_input(1, float32)}}}};
  Backend made{.name = "c_codegen",
               .description = "Generates and compiles C for element-wise operators on float32",
               .attributes = {{"options", std::vector<std::string>{}}},
               .operators = operators(),
               .compiler = std::make_shared<CodeGenerator>()};
  auto& loops = made.add<RepertoireProperty>("loops", Repertoire{.operators = element_wise},
                                             Grouping::connected);
  loops.limits.max_nodes = 500;  // C compilers take more than linear time over one function.
  return made;
}

}  // namespace
}  // namespace dagcut::c_codegen

DAGCUT_EXPORT_BACKEND(dagcut::c_codegen::backend);
