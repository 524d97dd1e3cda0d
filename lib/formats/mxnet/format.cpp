#include "dagcut/support/files.hpp"

#include "formats/json_format.hpp"
#include "formats/mxnet/mxnet.hpp"
#include "formats/nnvm/nnvm.hpp"

namespace dagcut::mxnet {
namespace {

class SymbolFormat final : public JsonFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "mxnet"; }
  [[nodiscard]] std::string_view part_ending() const override { return "-symbol.json"; }

  [[nodiscard]] bool recognises_json(Json root) const override {
    return root.find("heads") || root.find("arg_nodes");
  }

  [[nodiscard]] Graph read_json(const std::filesystem::path& /*path*/, const JsonDocument& document,
                                const ReadOptions& options) const override {
    std::ignore = version_in(document.root());
    return prepare(nnvm::read(document.root(), name(), /*must_be_sorted=*/false), options);
  }

  [[nodiscard]] Graph prepare(const Graph& graph, const ReadOptions& options) const override {
    const Graph prepared = Format::prepare(graph, {.preparation = options.preparation});
    return options.types_file ? with_types(prepared, *options.types_file) : prepared;
  }

  void write(const Graph& graph, const std::filesystem::path& path,
             Outputs& outputs) const override {
    const std::string text = nnvm::write(with_cached_ops(graph));
    outputs.create(path).write(text);
  }
};

}  // namespace

const Format& format() {
  static const SymbolFormat format;
  return format;
}

}  // namespace dagcut::mxnet
