#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/base64.hpp"
#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/tvm/tvm.hpp"

// TVM's object graphs: a node for each object, which reads the objects that it refers to.
//
// Only TVM's own types say which numbers in a field are references, so those edges are inferred.
// Nothing is lost by a wrong guess: a node's payload holds its place ("index") and all of the
// object that is not an attribute ("object"), and objects are written back in their places.

namespace dagcut::tvm {
namespace {

using Style = JsonWriter::Style;

/// The keys of the layout with `b64ndarrays`, or of the one that TVM's FFI brought.
struct Keys {
  std::string_view root;
  std::string_view type;
  std::string_view fields;
  /// The first layout writes every field as a string.
  bool numbers_are_text;
};

constexpr Keys first_keys{"root", "type_key", "attrs", true};
constexpr Keys ffi_keys{"root_index", "type", "data", false};

const Keys& keys_of(Json root) { return root.find(ffi_keys.root) ? ffi_keys : first_keys; }

bool is_container(std::string_view type) {
  static constexpr auto containers = std::to_array<std::string_view>(
      {"Array", "Map", "StrMap", "ffi.Array", "ffi.List", "ffi.Map", "ffi.Dict"});
  return std::ranges::contains(containers, type);
}

/// The fields of TVM's intermediate representations that hold plain numbers.
bool holds_number(std::string_view type, std::string_view field, const Keys& keys) {
  static constexpr auto fields = std::to_array<std::string_view>(
      {"buffer_type",   "call_type",     "column",      "data_alignment", "device_type_int",
       "end_column",    "end_line",      "for_type",    "index",          "iter_type",
       "kind",          "lanes",         "line",        "ndim",           "num_inputs",
       "offset_factor", "support_level", "value_index", "vdevice_id",     "virtual_device_id"});
  return std::ranges::contains(fields, field) ||
         (keys.numbers_are_text && ((field == "value" && type.ends_with("Imm")) ||
                                    (field == "data" && type.ends_with(".Constant"))));
}

/// These mix numbers and references under any name.
bool holds_settings(std::string_view type) {
  return (type.ends_with("Attrs") && !type.ends_with("DictAttrs")) || type.ends_with("Config");
}

struct Object {
  Json json;
  std::string_view type;
  std::optional<Json> fields{};
  /// The elements of a container, then what its fields refer to.
  std::vector<NodeId> references{};
  std::size_t element_count = 0;
  std::set<std::string_view> reference_fields{};
};

class Reader {
 public:
  explicit Reader(Json root) : root_(root), keys_(keys_of(root)) {}

  Graph run(std::string_view format) && {
    list_objects();
    const NodeId top{root_[keys_.root].index(objects_.size(), "node")};
    is_referenced_[top] = 1;
    infer_references(top, /*settings=*/false);
    infer_references(top, /*settings=*/true);

    builder_.set_format(std::string(format));
    JsonWriter rest(Style::compact);
    copy_members(root_, rest.begin_object(), {"nodes"});
    builder_.set_payload(std::string(rest.end_object().text()));
    IdMap<NodeId, ValueId> values(objects_.size());
    for (const NodeId id : sorted()) values[id] = add_node(id, values);
    builder_.add_output(values[top]);
    return std::move(builder_).finish();
  }

 private:
  void list_objects() {
    const std::size_t count = root_["nodes"].size();
    is_referenced_.resize(count);
    for (const Json json : root_["nodes"].elements()) {
      Object& object = objects_.emplace_back(json, json[keys_.type].string());
      const auto fields = json.find(keys_.fields);
      if (fields && fields->is(Json::Kind::object)) object.fields = fields;
      const auto elements = json.find("data");
      if (!elements || !is_container(object.type)) continue;
      for (const Json index : elements->elements())
        refer(object, NodeId{index.index(count, "node")});
      object.element_count = object.references.size();
    }
  }

  void refer(Object& object, NodeId target) {
    object.references.push_back(target);
    is_referenced_[target] = 1;
  }

  [[nodiscard]] std::optional<std::int64_t> number_in(Json field) const {
    const auto value = keys_.numbers_are_text && field.is(Json::Kind::string)
                           ? parse_attribute_value(field.string())
                           : attribute_from(field);
    const auto* number = value ? std::get_if<std::int64_t>(&*value) : nullptr;
    return number != nullptr ? std::optional(*number) : std::nullopt;
  }

  /// A setting counts as a reference only if nothing else leads to the object that it names.
  /// An object is listed next to its first user: after it in the first layout, else before.
  void infer_references(NodeId top, bool settings) {
    for (const std::size_t step : std::views::iota(0UZ, objects_.size())) {
      const auto id = id_at<NodeId>(keys_.numbers_are_text ? objects_.size() - 1 - step : step);
      Object& object = objects_[id];
      if (!object.fields || holds_settings(object.type) != settings) continue;
      for (const auto [name, field] : object.fields->members()) {
        const auto number = number_in(field);
        if (!(number >= 0) || std::cmp_greater_equal(*number, objects_.size())) continue;
        const auto target = id_at<NodeId>(static_cast<std::size_t>(*number));
        const bool possible = keys_.numbers_are_text
                                  ? target != top && target != id && (!settings || target > id)
                                  : target < id;
        if (possible &&
            (settings ? is_referenced_[target] == 0 : !holds_number(object.type, name, keys_))) {
          refer(object, target);
          object.reference_fields.insert(name);
        }
      }
    }
  }

  /// TVM's objects form no cycle, so one through a field shows a wrong guess. Then no guess is
  /// kept.
  Array<NodeId> sorted() {
    for (bool guessing = true;; guessing = false) {
      Lists<NodeId, NodeId> references;
      for (Object& object : objects_) {
        if (!guessing) {
          object.references.resize(object.element_count);
          object.reference_fields.clear();
        }
        references.add(object.references);
      }
      auto order = topological_order(references);
      if (order) return *std::move(order);
      if (!guessing) throw objects_[order.error().nodes.front()].json.error("it contains itself");
    }
  }

  ValueId add_node(NodeId id, const IdMap<NodeId, ValueId>& values) {
    const Object& object = objects_[id];
    std::vector<Attribute> attributes;
    JsonWriter payload(Style::compact);
    payload.begin_object().member("index", index_of(id)).key("object").begin_object();
    copy_members(object.json, payload, {object.fields ? keys_.fields : ""});
    if (object.fields) {
      payload.key(keys_.fields).begin_object();
      for (const auto [name, field] : object.fields->members()) {
        auto value = object.reference_fields.contains(name) ? std::nullopt : attribute_from(field);
        if (value) {
          attributes.emplace_back(std::string(name), *std::move(value));
        } else {
          field.write_to(payload.key(name));
        }
      }
      payload.end_object();
    }

    std::vector<ValueId> operands;
    operands.reserve(object.references.size());
    for (const NodeId target : object.references) operands.push_back(values[target]);
    const std::string name = fmt::format("object{}", index_of(id));
    const ValueSpec output{.name = name};
    const NodeId node = builder_.add_node({
        .op = builder_.intern(
            Operator{.name = object.type.empty() ? "None" : std::string(object.type)}),
        .name = name,
        .operands = operands,
        .outputs = {&output, 1},
        .attributes = builder_.intern(Attributes(std::move(attributes))),
        .payload = payload.end_object().end_object().text(),
    });
    return builder_.graph().outputs(node).front();
  }

  Json root_;
  const Keys& keys_;
  IdMap<NodeId, Object> objects_;
  IdMap<NodeId, std::uint8_t> is_referenced_;
  GraphBuilder builder_;
};

std::string written(const Graph& graph) {
  const JsonDocument rest(graph.payload());
  const Keys& keys = keys_of(rest.root());
  std::vector<std::string> objects(graph.node_count());
  for (const NodeId node : graph.nodes()) {
    const JsonPayload form(graph.payload(node));
    const auto index = form.find("index").transform(&Json::integer<std::size_t>);
    if (!index || *index >= objects.size() || !objects[*index].empty()) {
      throw Error(
          "objects cannot be added, copied or removed, as was done around " + describe(graph, node),
          use_own_format);
    }
    const auto fields = form["object"].find(keys.fields);
    const bool has_fields = fields && fields->is(Json::Kind::object);
    if (!has_fields && !graph.attributes(node).empty()) {
      throw Error(describe(graph, node) + " has no fields to hold attributes", use_own_format);
    }
    JsonWriter json(Style::one_line);
    copy_members(form["object"], json.begin_object(), {has_fields ? keys.fields : ""});
    if (has_fields) {
      copy_members(fields, json.key(keys.fields).begin_object());
      write_members(graph.attributes(node), json);
      json.end_object();
    }
    objects[*index] = json.end_object().text();
  }
  JsonWriter json;
  json.begin_object().member(keys.root, rest.root()[keys.root].index(objects.size(), "node"));
  json.key("nodes").begin_array();
  for (const std::string& object : objects) json.raw(object);
  copy_members(rest.root(), json.end_array(), {keys.root});
  return std::move(json.end_object()).finish();
}

class ObjectsFormat final : public JsonFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "tvm-objects"; }

  [[nodiscard]] bool recognises_json(Json root) const override {
    return root.find("b64ndarrays") || (root.find("nodes") && root.find(keys_of(root).root));
  }

  [[nodiscard]] Graph read_json(const std::filesystem::path& /*path*/, const JsonDocument& document,
                                const ReadOptions& options) const override {
    if (const auto tensors = document.root().find("b64ndarrays")) {
      for (const Json tensor : tensors->elements()) std::ignore = from_base64(tensor);
    }
    return prepare(Reader(document.root()).run(name()), options);
  }

  void write(const Graph& graph, const std::filesystem::path& path,
             Outputs& outputs) const override {
    refuse_fused(graph, "TVM's object graph");
    const std::string text = written(graph);
    outputs.create(path).write(text);
  }
};

}  // namespace

const Format& objects_format() {
  static const ObjectsFormat format;
  return format;
}

}  // namespace dagcut::tvm
