#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/nnvm/defaults.hpp"
#include "formats/nnvm/listing.hpp"
#include "formats/nnvm/nnvm.hpp"
#include "formats/nnvm/variables.hpp"

namespace dagcut::nnvm {
namespace {

/// Where MXNet 0.8, 0.9 and 1.0 put attributes.
constexpr auto attribute_keys = std::to_array<std::string_view>({"param", "attr", "attrs"});

bool is_random(std::string_view op) {
  return op == "Dropout" || op == "_shuffle" || op.contains("random_") || op.contains("sample_");
}

/// These are constants, and so stay on the host. They must: MXNet may infer their shapes from
/// their readers, which it cannot do from inside a subgraph.
bool is_fill(std::string_view op) { return op == "_zeros" || op == "_ones" || op == "_full"; }

/// Builds a payload, which stays empty unless something is added.
class Notes {
 public:
  JsonWriter& add(std::string_view key) {
    if (!json_) json_.emplace(JsonWriter::Style::compact).begin_object();
    return json_->key(key);
  }

  void add_rest(Json object, std::initializer_list<std::string_view> known) {
    const auto is_known = [&](JsonMember member) {
      return std::ranges::contains(known, member.key);
    };
    if (std::ranges::all_of(object.members(), is_known)) return;
    JsonWriter& json = add("rest").begin_object();
    copy_members(object, json, known);
    json.end_object();
  }

  void add_versions(std::string_view key, std::span<const Entry> entries) {
    if (std::ranges::any_of(entries, &Entry::version)) {
      add(key).value(entries | std::views::transform(&Entry::version));
    }
  }

  [[nodiscard]] std::string_view finish() { return json_ ? json_->end_object().text() : ""; }

 private:
  std::optional<JsonWriter> json_;
};

/// What one set of attributes comes to. Most sets recur, so each is worked out once.
struct Settings {
  AttributesId attributes = AttributesId::empty;
  DeviceId device = DeviceId::unspecified;
  std::size_t kernel_rank = 0;
  /// JSON, where the writer needs it.
  std::string groups{};
  std::string spellings{};
  /// If the node is one that dagcut fused.
  std::optional<std::string> backend{};
  /// If the writer added the node only to pass its first input on.
  bool is_relay = false;
};

/// The uses so far of a variable that some node writes to.
struct Writes {
  std::uint32_t version = 0;
  NodeId last_writer = none<NodeId>;
  std::vector<NodeId> readers{};
};

class Reader {
 public:
  Reader(Json root, std::string_view format, std::size_t depth)
      : root_(root), format_(format), depth_(depth), file_(root) {
    if (depth > limits::body_depth) {
      throw Error(fmt::format("subgraphs are nested more than {} deep", limits::body_depth),
                  "flatten the model's control flow");
    }
  }

  Graph run(bool must_be_sorted) && {
    if (must_be_sorted && file_.out_of_order) {
      throw file_.nodes[*file_.out_of_order].json.error("this node runs before one that it reads");
    }
    builder_.set_format(std::string(format_));
    builder_.reserve(file_.nodes.size(), file_.value_count, file_.inputs.items.size());
    find_written_variables();
    for (const NodeId id : file_.sorted_order()) {
      file_.nodes[id].is_variable() ? add_variable(id) : add_node(id);
    }
    for (const Entry& head : file_.heads) builder_.add_output(value_of(head));

    Notes notes;
    notes.add_rest(root_, {"nodes", "arg_nodes", "node_row_ptr", "heads"});
    if (!file_.has_row_ptr) notes.add("no_row_ptr").value(true);
    if (file_.short_entries) notes.add("short_entries").value(true);
    notes.add_versions("head_versions", file_.heads);
    builder_.set_payload(std::string(notes.finish()));
    return std::move(builder_).finish();
  }

 private:
  [[nodiscard]] ValueId value_of(const Entry& entry) const {
    return ValueId{index_of(first_values_[entry.node]) + entry.output};
  }

  void add_variable(NodeId id) {
    const ListedNode& variable = file_.nodes[id];
    ValueSpec spec{.name = variable.name};
    std::optional<Json> attributes;
    Notes notes;
    if (variable.has_more) {
      attributes = variable.json.find("attrs").or_else([&] { return variable.json.find("attr"); });
      if (attributes) spec.type = builder_.intern(stated_type(*attributes));
      notes.add_rest(variable.json, {"op", "name", "inputs"});
      spec.payload = notes.finish();
    }
    first_values_[id] = depth_ == 0 && is_parameter(variable.name, attributes)
                            ? builder_.add_weight(spec)
                            : builder_.add_input(spec);
  }

  void add_node(NodeId id) {
    const ListedNode& node = file_.nodes[id];
    operands_.clear();
    for (const Entry& entry : file_.inputs[id]) operands_.push_back(value_of(entry));
    const Settings* settings = node.has_more ? &settings_of(node) : nullptr;
    if (settings != nullptr && settings->is_relay && node.outputs == 1 && !operands_.empty()) {
      first_values_[id] = operands_.front();
      added_[id] = none<NodeId>;
      return;
    }
    first_values_[id] = id_at<ValueId>(builder_.graph().value_count());
    NodeSpec spec{.name = node.name, .operands = operands_, .outputs = name_outputs(node)};

    Notes notes;
    notes.add_versions("versions", file_.inputs[id]);
    std::vector<Body> bodies;
    if (settings != nullptr) {
      spec.attributes = settings->attributes;
      spec.device = settings->device;
      spec.bodies = bodies = read_bodies(node.json);
      note_form(id, *settings, notes);
    }
    spec.payload = notes.finish();

    if (settings != nullptr && settings->backend) {
      added_[id] = add_fused(node, spec, *settings->backend);
    } else {
      std::tie(spec.op, spec.traits) =
          operator_named(node.op, settings != nullptr ? settings->kernel_rank : 0);
      spec.traits.constant = operands_.empty() && file_.controls[id].empty() && is_fill(node.op);
      added_[id] = builder_.add_node(spec);
    }
    for (const NodeId before : file_.controls[id])
      builder_.add_order_edge({added_[before], added_[id]});
    if (!written_.empty()) order_after_writes(id);
  }

  NodeId add_fused(const ListedNode& node, NodeSpec spec, const std::string& backend) {
    const auto bodies = std::exchange(spec.bodies, {});
    if (bodies.size() != 1) throw node.json.error("a fused node needs exactly one subgraph");
    const Graph& body = bodies.front().graph;
    if (!file_.has_row_ptr) throw node.json.error("a fused node needs 'node_row_ptr' to be right");
    spec.op = builder_.intern(
        Operator{.name = "Subgraph", .domain = std::string(fused_domain_prefix) + backend});
    spec.traits.offloaded = true;
    try {
      return builder_.add_fused_node(spec, body);
    } catch (const Error& error) {
      throw error.at(node.json.place());
    }
  }

  std::pair<OpId, Traits> operator_named(std::string_view name, std::size_t rank) {
    const auto [entry, is_new] = operators_.try_emplace({name, rank});
    if (is_new) {
      entry->second = {
          builder_.intern(Operator{.name = std::string(name), .defaults = defaults_of(name, rank)}),
          Traits{.random = is_random(name)}};
    }
    return entry->second;
  }

  /// As MXNet names them, for operators that have no names of their own for them.
  std::span<const ValueSpec> name_outputs(const ListedNode& node) {
    constexpr std::size_t longest_repeated_name = 256;
    outputs_.resize(node.outputs);
    if (output_names_.size() < node.outputs) output_names_.resize(node.outputs);
    for (std::uint32_t i = 0; i < node.outputs; ++i) {
      std::string& name = output_names_[i];
      name.assign(node.name.substr(0, longest_repeated_name)).append("_output");
      if (node.outputs > 1) name += std::to_string(i);
      outputs_[i].name = name;
    }
    return outputs_;
  }

  [[nodiscard]] std::vector<Body> read_bodies(Json node) const {
    std::vector<Body> bodies;
    if (const auto subgraphs = node.find("subgraphs")) {
      for (const Json subgraph : subgraphs->elements()) {
        bodies.emplace_back(fmt::format("subgraph{}", bodies.size()),
                            Reader(subgraph, format_, depth_ + 1).run(false));
      }
    }
    return bodies;
  }

  const Settings& settings_of(const ListedNode& node) {
    key_.assign(node.op == cached_op || node.op == "_copy" ? node.op : "");
    for (const auto [group, members] : node.json.members()) {
      if (!std::ranges::contains(attribute_keys, group)) continue;
      key_.append(group).push_back('\xfe');  // These two bytes are never in UTF-8.
      for (const auto [name, text] : members.members()) {
        key_.append(name).append(1, '\xff').append(text.string()).push_back('\xff');
      }
    }
    const auto [entry, is_new] = settings_.try_emplace(key_);
    if (is_new) entry->second = read_settings(node);
    return entry->second;
  }

  Settings read_settings(const ListedNode& node) {
    Settings settings;
    std::vector<Attribute> attributes;
    Notes groups;
    Notes spellings;
    bool is_usual = true;
    for (const auto [group, members] : node.json.members()) {
      if (!std::ranges::contains(attribute_keys, group)) continue;
      is_usual &= group == "attrs" && !members.members().empty();
      groups.add(group).value(members.members() |
                              std::views::transform([](JsonMember member) { return member.key; }));
      for (const auto [name, json] : members.members()) {
        const std::string_view text = json.string();
        const auto& added = attributes.emplace_back(std::string(name), parse_attribute(name, text));
        if (spell(added.value) != text) spellings.add(name).value(text);
        if (name == "__ctx_group__" || name == "ctx_group") {
          settings.device = builder_.intern_device(text);
        }
        if (name == backend_key && node.op == cached_op) settings.backend = text;
        settings.is_relay |= format_ == "mxnet" && ((name == backend_key && node.op == "_copy") ||
                                                    (name == waiting_key && node.op == cached_op));
      }
    }
    if (settings.backend) {
      std::erase_if(attributes, [](const Attribute& each) {
        return each.name == backend_key || each.name == subgraph_key;
      });
    }
    if (settings.backend || depth_ > 0) unhide(attributes);
    const Attributes stated(std::move(attributes));
    settings.attributes = builder_.intern(stated);
    settings.kernel_rank = kernel_rank(stated);
    if (!is_usual) settings.groups = groups.finish();
    settings.spellings = spellings.finish();
    return settings;
  }

  static void unhide(std::vector<Attribute>& attributes) {
    for (auto& [name, value] : attributes) {
      if (name.starts_with(hidden_prefix) && name.ends_with("__")) {
        name = name.substr(hidden_prefix.size(), name.size() - hidden_prefix.size() - 2);
      }
    }
  }

  /// Notes all in which the node differs from what the writer would make of it.
  void note_form(NodeId id, const Settings& settings, Notes& notes) const {
    const Json json = file_.nodes[id].json;
    const auto controls = file_.controls[id];
    const auto subgraphs = json.find("subgraphs");
    notes.add_rest(json, {"op", "name", "inputs", "param", "attr", "attrs",
                          controls.empty() ? "op" : "control_deps",
                          subgraphs && subgraphs->size() > 0 ? "subgraphs" : "op"});
    if (!settings.groups.empty()) notes.add("groups").raw(settings.groups);
    if (!settings.spellings.empty()) notes.add("spellings").raw(settings.spellings);

    // A graph sorts its order edges, but MXNet runs control dependencies as they are listed.
    std::vector<NodeId> listed;
    for (const NodeId before : controls) {
      if (file_.nodes[before].is_variable()) {
        throw json["control_deps"].error("dagcut cannot keep a control dependency on a variable",
                                         "remove it: a variable runs nothing");
      }
      listed.push_back(added_[before]);
    }
    std::vector<NodeId> sorted = listed;
    std::ranges::sort(sorted);
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
    if (sorted == listed) return;
    notes.add("control_ranks").value(listed | std::views::transform([&](NodeId before) {
                                       return std::ranges::lower_bound(sorted, before) -
                                              sorted.begin();
                                     }));
  }

  void find_written_variables() {
    for (const NodeId id : file_.nodes.keys()) {
      for (const auto [position, entry] : std::views::enumerate(file_.inputs[id])) {
        if ((entry.version > 0 || updates_statistics(file_.nodes[id].op, position)) &&
            file_.nodes[entry.node].is_variable()) {
          written_.try_emplace(entry.node);
        }
      }
    }
  }

  /// Keeps each write to a variable in its place among the other uses of that variable.
  void order_after_writes(NodeId id) {
    const NodeId node = added_[id];
    const auto follow = [&](NodeId before) {
      if (before < node) builder_.add_order_edge({before, node, OrderEdge::Kind::effect});
    };
    for (const auto [position, entry] : std::views::enumerate(file_.inputs[id])) {
      const auto found = written_.find(entry.node);
      if (found == written_.end()) continue;
      Writes& writes = found->second;
      follow(writes.last_writer);
      if (entry.version > writes.version || updates_statistics(file_.nodes[id].op, position)) {
        std::ranges::for_each(writes.readers, follow);
        writes = {.version = std::max(entry.version, writes.version), .last_writer = node};
      } else {
        writes.readers.push_back(node);
      }
    }
  }

  Json root_;
  std::string_view format_;
  std::size_t depth_;
  Listing file_;
  GraphBuilder builder_;
  // By position in the file.
  IdMap<NodeId, ValueId> first_values_ = IdMap<NodeId, ValueId>(file_.nodes.size());
  IdMap<NodeId, NodeId> added_ = IdMap<NodeId, NodeId>(file_.nodes.size());
  std::map<NodeId, Writes> written_;

  /// By name and rank of the kernel, which the defaults depend on.
  std::map<std::pair<std::string_view, std::size_t>, std::pair<OpId, Traits>> operators_;
  std::unordered_map<std::string, Settings> settings_;
  // Reused from node to node.
  std::string key_;
  std::vector<ValueId> operands_;
  std::vector<ValueSpec> outputs_;
  std::vector<std::string> output_names_;
};

}  // namespace

Graph read(Json root, std::string_view format, bool must_be_sorted) {
  return Reader(root, format, 0).run(must_be_sorted);
}

}  // namespace dagcut::nnvm
