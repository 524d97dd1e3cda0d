#include "formats/json_format.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

bool is_int64(Json json) {
  using Number = std::int64_t;
  return json.is(Json::Kind::integer) &&
         std::holds_alternative<Number>(parse_attribute_value(json.dump()));
}

template <class T>
std::optional<AttributeValue> list_from(Json array, const auto& fits, const auto& read) {
  if (!std::ranges::all_of(array.elements(), fits)) return std::nullopt;
  return array.elements() | std::views::transform(read) | std::ranges::to<std::vector<T>>();
}

bool fits_json(const AttributeValue& value) {
  const auto finite = [](double number) { return std::isfinite(number); };
  if (const auto* number = std::get_if<double>(&value)) return finite(*number);
  const auto* numbers = std::get_if<std::vector<double>>(&value);
  return numbers != nullptr ? std::ranges::all_of(*numbers, finite)
                            : !std::holds_alternative<Tensor>(value);
}

}  // namespace

bool JsonFormat::recognises(const std::filesystem::path& /*path*/,
                            std::string_view contents) const {
  return starts_json_object(contents) && recognises_json(JsonDocument(contents).root());
}

Graph JsonFormat::read(const std::filesystem::path& path, std::string_view contents,
                       const ReadOptions& options) const {
  return read_json(path, JsonDocument(contents), options);
}

bool JsonFormat::writes(const std::filesystem::path& path, const Graph& graph) const {
  return graph.format() == name() && !has_ending(path, ".onnx");
}

bool is_json_file(const std::filesystem::path& path, std::string_view contents) {
  return has_ending(path, ".json") || (!has_ending(path, ".onnx") && starts_json_object(contents));
}

Graph read_json_model(const std::filesystem::path& path, std::string_view contents,
                      const ReadOptions& options) {
  const JsonDocument document(contents);
  const Json root = document.root();
  for (const Format* format : formats()) {
    const auto* json = dynamic_cast<const JsonFormat*>(format);
    if (json != nullptr && root.is(Json::Kind::object) && json->recognises_json(root)) {
      return json->read_json(path, document, options);
    }
  }
  if (root.is(Json::Kind::object) && root.find("func_info")) {
    throw Error("this is TVM's metadata on kernels, not a graph",
                "give the model itself; `dagcut convert` turns this file into a .meta.json");
  }
  throw Error("this JSON is not a model in any format that dagcut reads",
              "it needs the keys 'nodes' and 'heads' (MXNet, TVM), 'nodes' and 'root' (TVM's "
              "objects), or 'op_type' and 'children' (MindSpore)");
}

JsonPayload::JsonPayload(std::string_view text) try {
  if (!text.empty()) document_.emplace(text);
} catch (const Error& error) {
  throw Error(error.what(), "convert the original model again").at("a payload is damaged");
}

Json JsonPayload::operator[](std::string_view key) const {
  if (const auto value = find(key)) return *value;
  throw Error(
      fmt::format("a part of the graph lacks the {} that this format needs", in_quotes(key)),
      use_own_format);
}

void copy_members(std::optional<Json> object, JsonWriter& writer,
                  std::initializer_list<std::string_view> except) {
  if (!object) return;
  for (const auto [key, value] : object->members()) {
    if (!std::ranges::contains(except, key)) value.write_to(writer.key(key));
  }
}

std::optional<AttributeValue> attribute_from(Json json) {
  using enum Json::Kind;
  const auto of_kind = [](Json::Kind kind) { return [kind](Json each) { return each.is(kind); }; };
  if (json.is(boolean)) return json.boolean();
  if (json.is(real)) return json.real();
  if (json.is(string)) return std::string(json.string());
  if (is_int64(json)) return json.integer();
  if (!json.is(array)) return std::nullopt;
  return list_from<std::string>(json, of_kind(string), &Json::string)
      .or_else([&] { return list_from<std::int64_t>(json, is_int64, &Json::integer<>); })
      .or_else([&] { return list_from<double>(json, of_kind(real), &Json::real); });
}

void write_members(const Attributes& attributes, JsonWriter& writer) {
  for (const auto& [name, value] : attributes) {
    if (!fits_json(value)) {
      throw Error(fmt::format("JSON cannot hold the attribute {}, which is {}", in_quotes(name),
                              printable(to_string(value))),
                  use_own_format);
    }
    writer.key(name);
    std::visit(
        [&]<class T>(const T& held) {
          if constexpr (!std::same_as<T, Tensor>) writer.value(held);
        },
        value);
  }
}

void refuse_fused(const Graph& graph, std::string_view format) {
  if (graph.data().fused.empty()) return;
  throw Error(fmt::format("{} has no way to hold the fused {}", format,
                          describe(graph, graph.data().fused.front().node)),
              "write .dagcut or .dagcut.json instead, or use --split for a file for each subgraph");
}

}  // namespace dagcut
