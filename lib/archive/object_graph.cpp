#include "dagcut/archive/object_graph.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/archive/base64.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::string_view nan_prefix = "nan:";
/// Inside the document and its array of objects.
constexpr std::size_t object_indent = 2;

}  // namespace

TypeRegistry& TypeRegistry::add(Entry entry) {
  for (const Entry& known : entries_) {
    if (known.name == entry.name || known.type == entry.type) {
      throw Error(fmt::format("cannot register {}: {} has that name or type", in_quotes(entry.name),
                              in_quotes(known.name)));
    }
  }
  entries_.push_back(std::move(entry));
  return *this;
}

const TypeRegistry::Entry& TypeRegistry::operator[](Json name) const {
  const auto found = std::ranges::find(entries_, name.string(), &Entry::name);
  if (found != entries_.end()) return *found;
  throw name.error(fmt::format("the type {} is unknown", in_quotes(name.string())),
                   fmt::format("the known types are {}",
                               fmt::join(entries_ | std::views::transform(&Entry::name), ", ")));
}

const TypeRegistry::Entry& TypeRegistry::operator[](std::type_index type) const {
  const auto found = std::ranges::find(entries_, type, &Entry::type);
  if (found != entries_.end()) return *found;
  throw Error(fmt::format("the C++ type {} is not registered", in_quotes(type.name())),
              "pass it to TypeRegistry::add");
}

void ObjectWriter::write_text(std::string_view text) {
  if (is_utf8(text)) {
    json_.value(text);
  } else {
    json_.begin_object(Style::one_line).member("base64", to_base64(text)).end_object();
  }
}

void ObjectWriter::write_blob(const Blob& blob) {
  json_.value(tensors_.size());
  tensors_.push_back(to_base64(blob.bytes()));
}

void ObjectWriter::write_real(double number) {
  if (std::isnan(number)) {
    json_.value(fmt::format("{}{:016x}", nan_prefix, std::bit_cast<std::uint64_t>(number)));
  } else if (std::isinf(number)) {
    json_.value(number > 0 ? "inf" : "-inf");
  } else {
    json_.value(number);
  }
}

std::optional<std::uint32_t> ObjectWriter::number(const std::any& handle) {
  if (!handle.has_value()) return std::nullopt;
  const TypeRegistry::Entry& type = (*types_)[handle.type()];
  const void* identity = type.identity(handle);
  if (identity == nullptr) return std::nullopt;
  return table_.number(handle, identity, [&] {
    JsonWriter outer = std::exchange(json_, JsonWriter(Style::one_line, object_indent));
    json_.begin_object().member("type", type.name).key("value");
    type.save(*this, handle);
    json_.end_object();
    objects_.push_back(std::exchange(json_, std::move(outer)));
  });
}

std::string ObjectWriter::finish(const std::any& root, const ObjectSchema& schema) && {
  const auto root_number = number(root);
  if (!root_number) throw Error("the root of an archive cannot be null");
  JsonWriter document;
  begin_versioned(document, schema.kind, schema.version);
  document.member("root", root_number).key("objects").begin_array();
  for (JsonWriter& object : objects_) document.raw(std::exchange(object, JsonWriter()).text());
  document.end_array().key("tensors").begin_array();
  for (std::string& tensor : tensors_) document.value(std::exchange(tensor, {}));
  document.end_array().end_object();
  if (document.text().size() >= limits::json_file_bytes) {
    throw Error("the JSON would be larger than 4 GiB, which cannot be read back",
                "save a graph of this size as .dagcut");
  }
  return std::move(document).finish();
}

std::string ObjectReader::read_text(Json json) {
  return json.is(Json::Kind::object) ? from_base64(json["base64"]) : std::string(json.string());
}

double ObjectReader::read_real(Json json) {
  if (json.is(Json::Kind::string)) {
    const std::string_view text = json.string();
    if (text == "inf" || text == "-inf") return text == "inf" ? infinity : -infinity;
    std::uint64_t bits = 0;
    if (text.starts_with(nan_prefix) &&
        std::from_chars(text.begin() + nan_prefix.size(), text.end(), bits, 16).ptr == text.end() &&
        std::isnan(std::bit_cast<double>(bits))) {
      return std::bit_cast<double>(bits);
    }
  }
  return json.real();
}

Blob ObjectReader::read_blob(Json json) {
  const auto tensor = std::exchange(tensors_[json.index(tensors_.size(), "tensor")], std::nullopt);
  if (!tensor) throw json.error("another object holds this tensor", "refer to that object");
  return {.owned = from_base64(*tensor)};
}

void ObjectReader::require_size(Json array, std::size_t size) {
  if (array.size() != size) throw array.error("expected " + counted(size, "element"));
}

std::size_t ObjectReader::choose(std::string_view name, const std::vector<std::string_view>& names,
                                 Json place) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw place.error(fmt::format("{} is not one of {}", in_quotes(name), fmt::join(names, ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::pair<std::size_t, Json> ObjectReader::alternative(Json json,
                                                       std::span<const std::string_view> names,
                                                       std::size_t count) {
  const auto members = json.members();
  if (std::ranges::distance(members) != 1) throw json.error("expected an object with one key");
  const auto [key, value] = *members.begin();
  if (!names.empty()) return {choose(key, {names.begin(), names.end()}, json), value};
  std::vector<std::string> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = std::to_string(i);
  return {choose(key, {numbers.begin(), numbers.end()}, json), value};
}

std::any ObjectReader::load(Json document, std::type_index root_type) {
  for (const Json tensor : document["tensors"].elements()) tensors_.emplace_back(tensor);
  for (const Json object : document["objects"].elements()) {
    table_.begin();
    table_.end((*types_)[object["type"]].load(*this, object["value"]));
  }
  const Json number = document["root"];
  const std::any& root = table_.refer_to(number.index(table_.size(), "object"), typeid(std::any));
  if (root.type() != root_type) {
    throw number.error("expected an object of type " + in_quotes((*types_)[root_type].name));
  }
  return root;
}

std::string save_objects(const std::any& root, const ObjectSchema& schema,
                         const ArchiveContext& context) {
  return ObjectWriter(schema.types, context).finish(root, schema);
}

std::any load_objects(const JsonDocument& document, std::type_index root_type,
                      const ObjectSchema& schema, ArchiveContext context) {
  require_versioned(document.root(), schema.kind, schema.version);
  context.input_bytes = document.size();
  return ObjectReader(schema.types, context).load(document.root(), root_type);
}

JsonWriter& begin_versioned(JsonWriter& json, std::string_view kind, std::uint32_t version) {
  return json.begin_object().member("dagcut", kind).member("version", version);
}

void require_versioned(Json root, std::string_view kind, std::uint32_t version) {
  const auto found = root.is(Json::Kind::object) ? root.find("dagcut") : std::nullopt;
  if (!found || found->string() != kind) {
    throw Error(fmt::format(
        "this is not a dagcut {} file: {}", kind,
        found ? "its kind is " + in_quotes(found->string()) : "the key 'dagcut' is missing"));
  }
  archive::require_version(root["version"].integer<std::uint32_t>(), version);
}

}  // namespace dagcut
