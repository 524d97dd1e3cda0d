#include <fmt/format.h>
#include <omp.h>

#include "dagcut/runtime/export_backend.hpp"
#include "dagcut/support/text.hpp"

#include "primitives.hpp"
#include "rules.hpp"
#include "selection.hpp"

namespace dagcut::onednn {
namespace {

struct Options {
  /// Throws Error if one has a value that cannot be honoured.
  explicit Options(const Attributes& given) {
    const std::string name =
        given.has("precision") ? given.get<std::string>("precision") : "float32";
    if (name != "float32" && name != "bf16") {
      throw Error("there is no precision " + in_quotes(name), "choose float32 or bf16");
    }
    if (name == "bf16" && !has_instructions(dnnl::cpu_isa::avx512_core_bf16)) {
      throw Error("precision=bf16 needs a processor with AVX-512 BF16", "choose float32");
    }
    precision = name == "bf16" ? Element::bf16 : Element::f32;

    const Int count = given.get_or<Int>("threads", 0);
    if (count < 0) throw Error(fmt::format("cannot run on {} threads", count), "choose 0 for all");
    // More would only wait for one another, and OpenMP ends the process if it cannot start one.
    threads = static_cast<int>(std::min<Int>(count, omp_get_num_procs()));
  }

  Element precision;
  int threads;
};

class OneDnnCompiler final : public Compiler {
 public:
  [[nodiscard]] std::string version() const override {
    const dnnl::version_t& library = *dnnl::version();
    return fmt::format("{}, oneDNN {}.{}.{}, instruction set {:#x}", DAGCUT_RELEASE, library.major,
                       library.minor, library.patch,
                       std::to_underlying(dnnl::get_effective_cpu_isa()));
  }

  [[nodiscard]] bool needs_contents(const Graph& subgraph, ValueId port) const override {
    return is_read_when_compiling(subgraph, port);
  }

  [[nodiscard]] std::unique_ptr<Kernel> compile(const Graph& subgraph,
                                                const Attributes& given) const override {
    const Options options(given);
    const ThreadLimit limit(options.threads);
    return build(subgraph, options.precision, Care::fast);
  }

 private:
  [[nodiscard]] std::unique_ptr<Kernel> build(const Graph& subgraph, Element precision,
                                              Care care) const {
    Program program(resources_);
    Builder builder(program, precision, care);
    lower(subgraph, builder);
    if (!builder.took_risks()) return std::move(program).finish({});
    return std::move(program).finish(
        [=, this] { return build(subgraph, precision, Care::special_values); });
  }

  mutable Resources resources_;
};

class Offload final : public CreateProperty {
 public:
  Offload() : CreateProperty("onednn", make_node_selector, Grouping::fewest) {}

  /// A bad option must stop the run here. Later it would pass for a fault of each node.
  void before_pass(const Graph& /*graph*/, const Attributes& options) override {
    std::ignore = Options(options);
  }

  Decision create(const Subgraph& subgraph) override {
    if (std::ranges::any_of(subgraph.nodes(), does_work)) return Replacement{};
    return Decline{"it would only copy its inputs"};
  }
};

std::vector<Type> like_first_input(std::span<const Type> inputs, const Attributes& /*attributes*/) {
  return {std::from_range, inputs | std::views::take(1)};
}

Backend backend() {
  Backend made{.name = "onednn",
               .description = "Runs float32 ONNX operators on the CPU with oneDNN",
               .attributes = {{"options", std::vector<std::string>{"precision", "threads"}}},
               // ONNX defines it as a function, with no rule for its type.
               .type_rules = {{"", "GroupNormalization", like_first_input}},
               .compiler = std::make_shared<OneDnnCompiler>()};
  made.add<Offload>();
  return made;
}

}  // namespace
}  // namespace dagcut::onednn

DAGCUT_EXPORT_BACKEND(dagcut::onednn::backend);
