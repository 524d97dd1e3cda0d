#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/nnvm/nnvm.hpp"
#include "formats/tvm/tvm.hpp"

// An NNVM graph whose nodes all call compiled functions, and whose "attrs" are lists with an
// element for each value. A value's payload holds its elements ("lists"), its place in the file
// ("entry"), and a variable's own payload ("variable").

namespace dagcut::tvm {
namespace {

using Style = JsonWriter::Style;

constexpr std::string_view call = "tvm_op";
/// Its result shares its input's storage, and nothing is run.
constexpr std::string_view no_operation = "__nop";

/// One of the graph's attributes, which are pairs of a tag and a value.
struct List {
  std::string_view name;
  std::string_view tag;
  std::vector<Json> elements{};
};

bool is_list(Json attribute) {
  return attribute.is(Json::Kind::array) && attribute.at(0).string().starts_with("list_");
}

/// Copies a graph's attributes into an open object, but leaves each list's value to `write_list`.
void rewrite_lists(Json attributes, JsonWriter& json, const auto& write_list) {
  for (const auto [name, attribute] : attributes.members()) {
    json.key(name);
    is_list(attribute) ? write_list(name, attribute) : attribute.write_to(json);
  }
}

std::vector<List> lists_in(Json attributes) {
  std::vector<List> lists;
  for (const auto [name, attribute] : attributes.members()) {
    if (!is_list(attribute)) continue;
    lists.emplace_back(name, attribute.at(0).string(),
                       attribute.at(1).elements() | std::ranges::to<std::vector>());
  }
  return lists;
}

/// `payload` with other "attrs" in its "rest", which `write_attributes` writes.
std::string with_attributes(std::string_view payload,
                            const std::function<void(JsonWriter&)>& write_attributes) {
  const JsonDocument form(payload);
  JsonWriter json(Style::compact);
  copy_members(form.root(), json.begin_object(), {"rest"});
  write_attributes(json.key("rest").begin_object().key("attrs").begin_object());
  copy_members(form.root()["rest"], json.end_object(), {"attrs"});
  return std::string(json.end_object().end_object().text());
}

Type type_from(Json shape, Json dltype) {
  Type type = Type::tensor(
      element_type_named(dltype.string()).value_or(ElementType::unknown),
      shape.elements() | std::views::transform(&Json::integer<>) | std::ranges::to<std::vector>());
  for (Dim& dim : *type.shape) {
    if (dim.size < 0) dim = {};
  }
  return type;
}

Graph from_nnvm(const Graph& graph, Json root) {
  const Json attributes = root["attrs"];
  const std::vector<List> lists = lists_in(attributes);
  for (const List& list : lists) {
    if (list.elements.size() < graph.value_count()) {
      throw attributes[list.name].error("expected an element for each of " +
                                        counted(graph.value_count(), "value"));
    }
  }
  const auto elements_of = [&](std::string_view name) -> const std::vector<Json>& {
    const auto found = std::ranges::find(lists, name, &List::name);
    if (found == lists.end()) throw attributes[name].error("expected a tag and a list");
    return found->elements;
  };
  const auto& shapes = elements_of("shape");
  const auto& dltypes = elements_of("dltype");
  std::ignore = elements_of("storage_id");

  std::vector<std::string> payloads(graph.value_count());
  const auto change_value = [&](GraphBuilder& builder, ValueId value, ValueSpec& spec) {
    const std::size_t entry = index_of(value);
    JsonWriter json(Style::compact);
    json.begin_object().member("entry", entry).member("variable", spec.payload);
    json.key("lists").begin_object();
    for (const List& list : lists) list.elements[entry].write_to(json.key(list.name));
    spec.payload = payloads[entry] = json.end_object().end_object().text();
    spec.type = builder.intern(type_from(shapes[entry], dltypes[entry]));
  };
  const auto change_node = [&](GraphBuilder& builder, NodeId node, NodeSpec& spec) {
    const AttributeValue* function = graph.attribute(node, "func_name");
    if (graph.op(node).name != call || function == nullptr) {
      throw Error(describe(graph, node) + " is not a tvm_op with a func_name",
                  "TVM's graph executor runs nothing else; for a symbol, give --format mxnet");
    }
    spec.op = builder.intern(Operator{.name = nnvm::spell(*function)});
  };
  // The graph's payload keeps each list's tag, the number of values, and the elements past those,
  // which early Relay wrote.
  const auto write_outline = [&](JsonWriter& json) {
    rewrite_lists(attributes, json, [&](std::string_view /*name*/, Json attribute) {
      json.begin_array().value(attribute.at(0).string()).value(graph.value_count()).begin_array();
      for (const Json surplus :
           attribute.at(1).elements() | std::views::drop(graph.value_count())) {
        surplus.write_to(json);
      }
      json.end_array().end_array();
    });
  };
  return nnvm::relabel(graph, with_attributes(graph.payload(), write_outline), change_value,
                       change_node);
}

/// Writes the graph's attributes from the payloads of its values.
class ListWriter {
 public:
  explicit ListWriter(const Graph& graph) : graph_(graph) {
    for (const ValueId value : graph.values()) payloads_.emplace_back(graph.payload(value));
  }

  void write(Json outline, JsonWriter& json) const {
    rewrite_lists(outline, json, [&](std::string_view name, Json attribute) {
      const std::string_view tag = attribute.at(0).string();
      json.begin_array().value(tag);
      const bool as_planned = runs_as_planned(attribute.at(1).integer<std::size_t>());
      if (name == "storage_id" && !as_planned) {
        json.value(unshared_storage());
      } else {
        json.begin_array();
        for (const ValueId value : graph_.values()) write_element(value, name, tag, json);
        for (const Json surplus : attribute.at(2).elements()) {
          if (as_planned) surplus.write_to(json);
        }
        json.end_array();
      }
      json.end_array();
    });
  }

  [[nodiscard]] std::string_view variable_payload(ValueId value) const {
    return payloads_[value].find("variable").transform(&Json::string).value_or("");
  }

 private:
  [[nodiscard]] std::optional<Json> element(ValueId value, std::string_view list) const {
    return payloads_[value].find("lists").and_then([&](Json all) { return all.find(list); });
  }

  void write_element(ValueId value, std::string_view list, std::string_view tag,
                     JsonWriter& json) const {
    const Type& type = graph_.type(value);
    if (const auto known = element(value, list)) {
      known->write_to(json);
    } else if (!type.has_static_shape()) {
      throw Error(fmt::format("TVM needs the shape of {}", in_quotes(graph_.name(value))),
                  use_own_format);
    } else if (list == "shape") {
      json.value(*type.shape | std::views::transform(&Dim::size));
    } else if (tag == "list_str") {
      json.value(list == "dltype" ? name_of(type.element) : "");
    } else {
      // A new value lies on the device of the first one.
      json.raw(element(ValueId{}, list).transform(&Json::dump).value_or("0"));
    }
  }

  /// Values share storage on the understanding that these nodes run, and in the file's order.
  [[nodiscard]] bool runs_as_planned(std::size_t planned_values) const {
    std::int64_t last = -1;
    for (const ValueId value : graph_.values()) {
      const auto entry = payloads_[value].find("entry");
      if (!entry) return false;
      if (graph_.producer(value) && entry->integer() <= std::exchange(last, entry->integer())) {
        return false;
      }
    }
    return graph_.value_count() == planned_values;
  }

  /// Weights keep their ids, by which linked parameters are found.
  [[nodiscard]] IdMap<ValueId, std::uint64_t> unshared_storage() const {
    IdMap<ValueId, std::uint64_t> storage(graph_.value_count());
    std::set<std::uint64_t> kept;
    const auto keeps = [&](ValueId value) {
      return graph_.is_weight(value) ? element(value, "storage_id") : std::nullopt;
    };
    for (const ValueId value : graph_.values()) {
      if (const auto id = keeps(value)) kept.insert(storage[value] = id->integer<std::uint32_t>());
    }
    for (std::uint64_t next = 0; const ValueId value : graph_.values()) {
      const auto producer = graph_.producer(value);
      if (producer && graph_.op(*producer).name == no_operation &&
          !graph_.inputs(*producer).empty() && graph_.inputs(*producer)[0] != omitted) {
        storage[value] = storage[graph_.inputs(*producer)[0]];
      } else if (!keeps(value)) {
        while (kept.contains(next)) ++next;
        storage[value] = next++;
      }
    }
    return storage;
  }

  const Graph& graph_;
  IdMap<ValueId, JsonPayload> payloads_;
};

Graph to_nnvm(const Graph& graph) {
  const ListWriter lists(graph);
  const JsonPayload form(graph.payload());
  const Json outline = form["rest"]["attrs"];
  return nnvm::relabel(
      graph,
      with_attributes(graph.payload(), [&](JsonWriter& json) { lists.write(outline, json); }),
      [&](GraphBuilder& /*builder*/, ValueId value, ValueSpec& spec) {
        spec.payload = lists.variable_payload(value);
      },
      [&](GraphBuilder& builder, NodeId node, NodeSpec& spec) {
        spec.op = builder.intern(Operator{.name = std::string(call)});
        Attributes attributes = graph.attributes(node);
        if (attributes.has("func_name")) return;
        // A backend made this node.
        attributes.set("func_name", graph.op(node).name);
        attributes.set("num_inputs", std::ssize(spec.operands));
        attributes.set("num_outputs", std::ssize(spec.outputs));
        if (!attributes.has("flatten_data")) attributes.set("flatten_data", std::int64_t{0});
        spec.attributes = builder.intern(attributes);
      });
}

class ExecutorFormat final : public JsonFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "tvm"; }
  [[nodiscard]] std::string_view part_ending() const override { return ".json"; }

  [[nodiscard]] bool recognises_json(Json root) const override {
    const auto attributes = root.find("attrs");
    return attributes && attributes->is(Json::Kind::object) &&
           (attributes->find("dltype") || attributes->find("storage_id"));
  }

  [[nodiscard]] Graph read_json(const std::filesystem::path& /*path*/, const JsonDocument& document,
                                const ReadOptions& options) const override {
    const Json root = document.root();
    return prepare(from_nnvm(nnvm::read(root, name(), /*must_be_sorted=*/true), root), options);
  }

  void write(const Graph& graph, const std::filesystem::path& path,
             Outputs& outputs) const override {
    refuse_fused(graph, "a graph for TVM's executor");
    const std::string text = nnvm::write(to_nnvm(graph));
    outputs.create(path).write(text);
  }
};

}  // namespace

const Format& executor_format() {
  static const ExecutorFormat format;
  return format;
}

}  // namespace dagcut::tvm
