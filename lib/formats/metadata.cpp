#include "dagcut/formats/metadata.hpp"

#include <algorithm>

#include "dagcut/archive/binary.hpp"
#include "dagcut/archive/object_graph.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

// A change to this list needs a new version: see docs/stored-formats.md.
BOOST_DESCRIBE_STRUCT(Metadata, (), (name, backend, arg_types, result_types, tags, alias))

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kind = "meta";
constexpr std::uint32_t version = 1;
constexpr BinarySchema binary_schema{.magic =
                                         "\x89"
                                         "DAGMETA\r\n\x1a\n",
                                     .version = version};

constexpr std::string_view binary_ending = ".meta";
constexpr std::string_view text_ending = ".meta.json";
constexpr std::string_view tvm_ending = ".tvm_meta.json";

std::vector<std::string> strings_in(Json array) {
  return array.elements() | std::views::transform(&Json::string) |
         std::ranges::to<std::vector<std::string>>();
}

std::vector<Metadata> read_tvm(Json root) {
  std::vector<Metadata> records;
  for (const auto [name, kernel] : root["func_info"].members()) {
    // The second is the name that the tags had before TVM 0.8.
    const auto tags =
        kernel.find("launch_param_tags").or_else([&] { return kernel.find("thread_axis_tags"); });
    records.push_back({.name = std::string(name),
                       .arg_types = strings_in(kernel["arg_types"]),
                       .tags = tags ? strings_in(*tags) : std::vector<std::string>{},
                       .alias = std::string(kernel["name"].string())});
  }
  return records;
}

/// TVM's kernels take their tensors, results too, as handles.
std::string tvm_text(std::span<const Metadata> records) {
  JsonWriter json;
  json.begin_object().member("tvm_version", "0.1.0").key("func_info").begin_object();
  for (const Metadata& record : records) {
    std::vector<std::string_view> types;
    for (const std::string& type : record.arg_types) {
      const bool is_scalar = !type.contains('[') && type.find_first_of("0123456789") != type.npos;
      types.push_back(is_scalar || type == "bool" ? std::string_view(type) : "handle");
    }
    types.insert(types.end(), record.result_types.size(), "handle");
    json.key(record.name).begin_object().member("name", record.alias).member("arg_types", types);
    json.member("launch_param_tags", record.tags).end_object();
  }
  return std::move(json.end_object().end_object()).finish();
}

std::vector<Metadata> read_text(Json root) {
  const TypeRegistry no_objects;
  const ArchiveContext context;
  std::vector<Metadata> records;
  const auto add = [&](Json record) {
    require_versioned(record, kind, version);
    records.push_back(ObjectReader(no_objects, context).read<Metadata>(record));
  };
  root.is(Json::Kind::array) ? void(std::ranges::for_each(root.elements(), add)) : add(root);
  return records;
}

/// One record is an object, so that a script can pick its fields directly.
std::string own_text(std::span<const Metadata> records) {
  JsonWriter json;
  if (records.size() != 1) json.begin_array();
  for (const Metadata& record : records) {
    begin_versioned(json, kind, version);
    archive::for_each_field(record,
                            [&](auto name, const auto& field) { json.member(name, field); });
    json.end_object();
  }
  if (records.size() != 1) json.end_array();
  return std::move(json).finish();
}

void require_ending(const fs::path& path) {
  if (!is_metadata_file(path)) {
    throw Error("metadata is not a graph, and cannot have this name",
                "end it in .meta.json, .meta or .tvm_meta.json");
  }
}

}  // namespace

bool is_metadata_file(const fs::path& path) {
  return has_ending(path, binary_ending) || has_ending(path, text_ending) ||
         has_ending(path, tvm_ending);
}

std::vector<Metadata> read_metadata(const fs::path& path) try {
  require_ending(path);
  const InputFile file(path);
  if (has_ending(path, tvm_ending)) return read_tvm(JsonDocument(file.contents()).root());
  if (has_ending(path, text_ending)) return read_text(JsonDocument(file.contents()).root());
  BinaryReader reader = open_sealed(binary_schema, file.contents());
  auto records = reader.read<std::vector<Metadata>>();
  reader.finish();
  return records;
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_metadata(std::span<const Metadata> records, const fs::path& path, Outputs& outputs) try {
  require_ending(path);
  OutputFile& file = outputs.create(path);
  if (has_ending(path, binary_ending)) {
    write_sealed(
        binary_schema, [&](std::string_view block) { file.write(block); }, {},
        [&](BinaryWriter& writer) { writer.write(records); });
  } else {
    file.write(has_ending(path, tvm_ending) ? tvm_text(records) : own_text(records));
  }
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

}  // namespace dagcut
