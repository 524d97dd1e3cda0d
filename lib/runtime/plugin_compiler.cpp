#include "runtime/plugin_compiler.hpp"

#include <mutex>

namespace dagcut::c {
namespace {

struct LentSink : Lent<DagcutSink, LentSink> {
  LentSink() {
    write = [](const DagcutSink* table, DagcutText piece) {
      serve(table, [&](const LentSink& self) { self.bytes += borrow_text(piece); });
    };
  }

  mutable std::string bytes;
};

class PluginKernel final : public Kernel {
 public:
  /// `make(&kernel, &error)` is the plugin's `compile` or `load`.
  PluginKernel(std::shared_ptr<OpenBackend> backend, const DagcutCompiler& table,
               std::string_view maker, const auto& make)
      : backend_(std::move(backend)), table_(table) {
    call(maker, make, &kernel_);
  }
  PluginKernel(const PluginKernel&) = delete;
  PluginKernel& operator=(const PluginKernel&) = delete;
  ~PluginKernel() override {
    if (table_.destroy != nullptr) table_.destroy(kernel_);
  }

  void run(std::span<const void* const> inputs, std::span<void* const> outputs) const override {
    const DagcutBuffers buffers{inputs.data(), inputs.size(), outputs.data(), outputs.size()};
    call("run", table_.run, kernel_, &buffers);
  }

  [[nodiscard]] std::optional<std::string> save() const override {
    if (table_.save == nullptr) return std::nullopt;
    const LentSink sink;
    if (sink.call("save", table_.save, kernel_, &sink) == DAGCUT_NO) return std::nullopt;
    return std::move(sink.bytes);
  }

 private:
  std::shared_ptr<OpenBackend> backend_;
  DagcutCompiler table_;
  void* kernel_ = nullptr;
};

class PluginCompiler final : public Compiler {
 public:
  PluginCompiler(std::shared_ptr<OpenBackend> backend, const DagcutCompiler& table)
      : backend_(std::move(backend)), table_(table) {}

  [[nodiscard]] std::string version() const override {
    const LentSink sink;
    sink.call("version", table_.version, table_.data, &sink);
    return std::move(sink.bytes);
  }

  [[nodiscard]] bool needs_contents(const Graph& subgraph, ValueId port) const override {
    if (table_.needs_contents == nullptr) return Compiler::needs_contents(subgraph, port);
    const std::scoped_lock lock(asking_);
    asked_.forget_all_but(subgraph);
    return call("needs_contents", table_.needs_contents, table_.data, asked_.lend(subgraph).get(),
                index_of(port)) != DAGCUT_NO;
  }

  [[nodiscard]] std::unique_ptr<Kernel> compile(const Graph& subgraph,
                                                const Attributes& options) const override {
    const auto loan = GraphLoans(Weights::in_memory).lend(subgraph);
    Lender lender;
    const DagcutAttributes lent_options = lender.lend(options);
    return std::make_unique<PluginKernel>(
        backend_, table_, "compile", [&](void** kernel, DagcutError* error) {
          return table_.compile(table_.data, loan.get(), lent_options, kernel, error);
        });
  }

  [[nodiscard]] std::unique_ptr<Kernel> load(std::string_view saved) const override {
    if (table_.load == nullptr) return Compiler::load(saved);
    return std::make_unique<PluginKernel>(
        backend_, table_, "load", [&](void** kernel, DagcutError* error) {
          return table_.load(table_.data, lend_text(saved), kernel, error);
        });
  }

 private:
  std::shared_ptr<OpenBackend> backend_;
  DagcutCompiler table_;
  // The questions about one subgraph's ports come in a row, so one loan serves them all.
  mutable std::mutex asking_;
  mutable GraphLoans asked_;
};

}  // namespace

std::shared_ptr<const Compiler> open_compiler(std::shared_ptr<OpenBackend> backend,
                                              const DagcutCompiler* table) {
  const auto functions = DAGCUT_READ_TABLE(DagcutCompiler, table, load);
  if (functions.version == nullptr || functions.compile == nullptr || functions.run == nullptr) {
    throw Error("its compiler needs `version`, `compile` and `run`");
  }
  if (functions.save != nullptr && functions.load == nullptr) {
    throw Error("its compiler has `save`, but no `load`");
  }
  return std::make_shared<PluginCompiler>(std::move(backend), functions);
}

}  // namespace dagcut::c
