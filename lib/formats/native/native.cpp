#include "formats/native/native.hpp"

#include <fmt/format.h>

#include "dagcut/archive/binary.hpp"
#include "dagcut/archive/graph.hpp"
#include "dagcut/archive/object_graph.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/weights_files.hpp"

namespace dagcut::native {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t version = 1;
/// As in PNG's: a copy in text mode changes the line ends or the high bit.
constexpr BinarySchema binary_schema{.magic =
                                         "\x89"
                                         "DAGCUT\r\n\x1a\n",
                                     .version = version};

ObjectSchema text_schema() { return {.kind = "graph", .version = version, .types = graph_types()}; }

/// Weights files are found from the folder of the file being read, and must lie inside it.
ArchiveContext reading(const fs::path& path, const ReadOptions& options) {
  return {.locate = [folder = fs::absolute(path).parent_path(),
                     checker = WeightsChecker(options)](ExternalData place) mutable {
    place.folder = folder;
    checker.check(place);
    return place;
  }};
}

ArchiveContext writing(WeightsCopier& copier) {
  return {.locate = [&copier](ExternalData place) {
    place.location = copier.location_of(place);
    return place;
  }};
}

/// The options mean what they would for the file that the graph first came from.
Graph prepared(const Graph& graph, const Format& own, const ReadOptions& options) {
  const Format* origin = find_format(graph.format());
  return (origin != nullptr ? *origin : own).prepare(graph, options);
}

class BinaryFormat final : public Format {
 public:
  [[nodiscard]] std::string_view name() const override { return "dagcut"; }

  [[nodiscard]] bool recognises(const fs::path& path, std::string_view contents) const override {
    return has_ending(path, ".dagcut") || contents.starts_with(binary_schema.magic);
  }
  [[nodiscard]] bool writes(const fs::path& path, const Graph& /*graph*/) const override {
    return has_ending(path, ".dagcut");
  }
  [[nodiscard]] bool holds_any_graph() const override { return true; }

  [[nodiscard]] Graph read(const fs::path& path, std::string_view /*contents*/,
                           const ReadOptions& options) const override {
    const InputFile file(path);
    ArchiveContext context = reading(path, options);
    context.file = &file;
    BinaryReader reader = open_sealed(binary_schema, file.contents(), context);
    const auto graph = reader.read<Graph>();
    reader.finish();
    return prepared(graph, *this, options);
  }

  void write(const Graph& graph, const fs::path& path, Outputs& outputs) const override {
    WeightsCopier copier(path, outputs);
    OutputFile& file = outputs.create(path);
    write_sealed(
        binary_schema, [&](std::string_view block) { file.write(block); }, writing(copier),
        [&](BinaryWriter& writer) { writer.write(graph); });
  }
};

class TextFormat final : public JsonFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "dagcut-json"; }

  [[nodiscard]] bool recognises_json(Json root) const override {
    const auto kind = root.find("dagcut");
    return kind && kind->is(Json::Kind::string);
  }
  [[nodiscard]] bool writes(const fs::path& path, const Graph& /*graph*/) const override {
    return has_ending(path, ".dagcut.json");
  }
  [[nodiscard]] bool holds_any_graph() const override { return true; }

  [[nodiscard]] Graph read_json(const fs::path& path, const JsonDocument& document,
                                const ReadOptions& options) const override {
    const auto graph = load_objects<Graph>(document, text_schema(), reading(path, options));
    return prepared(graph, *this, options);
  }

  void write(const Graph& graph, const fs::path& path, Outputs& outputs) const override {
    WeightsCopier copier(path, outputs);
    const std::string text = save_objects(graph, text_schema(), writing(copier));
    outputs.create(path).write(text);
  }
};

}  // namespace

const Format& binary_format() {
  static const BinaryFormat format;
  return format;
}

const Format& text_format() {
  static const TextFormat format;
  return format;
}

}  // namespace dagcut::native
