#include "dagcut/formats/onnx.hpp"

#include <utility>

#include <google/protobuf/arena.h>

#include "dagcut/support/files.hpp"

#include "formats/onnx/inference.hpp"
#include "formats/onnx/reader.hpp"
#include "formats/onnx/writer.hpp"

namespace dagcut {
namespace onnx_io {
namespace {

namespace fs = std::filesystem;

/// A ModelProto whose large tensors are stubs.
class Skeleton {
 public:
  void parse(const Bulk& model) {
    stubs_.parse(model, *proto_);
    if (!proto_->has_graph()) throw damaged_model();
    // Files cut off between two fields still parse, and the imports come after the graph.
    if (proto_->ir_version() >= onnx::IR_VERSION_2017_11_3 && proto_->opset_import().empty()) {
      throw Error("the model imports no operator set: it may be cut off",
                  std::string(damaged_model().help()));
    }
  }

  void fill(const Graph& graph, std::function<std::string(const ExternalData&)> locate = {}) {
    write_model(graph, {.stubs = &stubs_, .locate = std::move(locate)}, *proto_);
  }

  [[nodiscard]] Graph to_graph(const fs::path& folder, const ReadOptions& options) {
    if (options.types_file) {
      throw Error("an ONNX model holds its own types", "leave out --types");
    }
    return read_model(*proto_, stubs_, fs::absolute(folder.empty() ? "." : folder), options);
  }

  /// It borrows from this skeleton.
  [[nodiscard]] Rope serialize() const {
    Rope rope = stubs_.splice(*proto_);
    if (rope.size > largest_model) throw oversized_model();
    return rope;
  }

 private:
  static google::protobuf::ArenaOptions large_blocks() {
    google::protobuf::ArenaOptions options;
    options.max_block_size = std::size_t{4} << 20;
    options.block_alloc = detail::allocate_array;  // For huge pages.
    options.block_dealloc = detail::free_array;
    return options;
  }

  Stubs stubs_;
  google::protobuf::Arena arena_{large_blocks()};
  onnx::ModelProto* proto_ = google::protobuf::Arena::Create<onnx::ModelProto>(&arena_);
};

class OnnxFormat final : public Format {
 public:
  [[nodiscard]] std::string_view name() const override { return "onnx"; }

  [[nodiscard]] bool recognises(const fs::path& path, std::string_view contents) const override {
    constexpr char ir_version_tag = 0x08;
    return path.extension() == ".onnx" || contents.starts_with(ir_version_tag);
  }

  [[nodiscard]] bool writes(const fs::path& path, const Graph& graph) const override {
    if (graph.format().empty()) return path.extension() == ".onnx";
    return graph.format() == name() && path.extension() != ".json" && path.extension() != ".dagcut";
  }

  /// The graph borrows its weights from a mapping of its own, unless it is told to copy them.
  [[nodiscard]] Graph read(const fs::path& path, std::string_view /*contents*/,
                           const ReadOptions& options) const override {
    const auto file = std::make_shared<const InputFile>(path);
    Skeleton model;
    model.parse({file->contents(), options.copy_weights ? nullptr : file, file.get()});
    return model.to_graph(path.parent_path(), options);
  }

  void write(const Graph& graph, const fs::path& path, Outputs& outputs) const override {
    WeightsCopier copier(path, outputs);
    Skeleton model;
    model.fill(graph, [&](const ExternalData& place) { return copier.location_of(place); });
    const Rope rope = model.serialize();
    OutputFile& file = outputs.create(path);
    rope.send_to([&](std::string_view piece) { file.write(piece); });
  }

  [[nodiscard]] Graph prepare(const Graph& graph, const ReadOptions& options) const override {
    if (!changes(graph, options)) return graph;
    fs::path folder;
    Skeleton model;
    model.fill(graph, [&](const ExternalData& place) {
      if (folder.empty()) folder = place.folder;
      return (place.folder / place.location).lexically_relative(folder).string();
    });
    return model.to_graph(folder, options);
  }

  [[nodiscard]] std::string_view part_ending() const override { return ".onnx"; }

  /// A part keeps the model's versions and functions, but not what it says of its graph.
  [[nodiscard]] std::string part_payload(const Graph& whole) const override {
    onnx::ModelProto model;
    if (!unpack(Payload::model, whole.payload(), model)) return {};
    model.clear_graph();
    model.clear_training_info();
    // Before this version, a model had to list its weights among its inputs.
    model.set_ir_version(std::max<std::int64_t>(model.ir_version(), onnx::IR_VERSION_2019_1_22));
    return pack(Payload::model, model);
  }

  [[nodiscard]] std::vector<std::string> standard_operators() const override {
    return schema_names();
  }

  [[nodiscard]] std::optional<std::vector<std::string>> standard_attributes(
      const Operator& op) const override {
    return schema_attributes(op);
  }

 private:
  static bool changes(const Graph& graph, const ReadOptions& options) {
    const Preparation& wanted = options.preparation;
    return !wanted.dims.empty() || !wanted.shapes.empty() || wanted.fold_shapes ||
           options.types_file || !options.type_rules.empty() ||
           (wanted.inline_functions && has_functions(graph));
  }

  static bool has_functions(const Graph& graph) {
    onnx::ModelProto rest;
    return Stubs().unpack_model(graph, rest) && rest.functions_size() > 0;
  }
};

}  // namespace
}  // namespace onnx_io

Graph read_onnx(std::string_view model, const ReadOptions& options,
                const std::filesystem::path& folder, std::shared_ptr<const void> owner) {
  onnx_io::Skeleton skeleton;
  skeleton.parse({.bytes = model, .owner = std::move(owner)});
  return skeleton.to_graph(folder, options);
}

std::string write_onnx(const Graph& graph) {
  onnx_io::Skeleton skeleton;
  skeleton.fill(graph);
  return skeleton.serialize().joined();
}

const Format& onnx_format() {
  static const onnx_io::OnnxFormat format;
  return format;
}

}  // namespace dagcut
