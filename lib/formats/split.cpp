#include "dagcut/formats/split.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/json.hpp"
#include "dagcut/archive/object_graph.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/formats/metadata.hpp"
#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t manifest_version = 1;

/// A fused node, or host nodes that run in a row.
struct Part {
  std::optional<NodeId> fused{};
  std::vector<NodeId> nodes{};
  /// Values of the graph around it.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
};

Part fused_part(const Graph& graph, NodeId node) {
  return {.fused = node,
          .inputs = graph.operands(node) | std::ranges::to<std::vector>(),
          .outputs = graph.outputs(node) | std::ranges::to<std::vector>()};
}

/// Constant nodes are weights, and go into each part that reads them.
std::vector<Part> parts_of(const Graph& graph) {
  std::vector<Part> parts;
  const auto host_part = [&]() -> Part& {
    return parts.empty() || parts.back().fused ? parts.emplace_back() : parts.back();
  };
  IdMap<ValueId, std::size_t> makers(graph.value_count(), SIZE_MAX);
  IdMap<ValueId, std::size_t> last_readers(graph.value_count(), SIZE_MAX);
  const auto read = [&](ValueId value) {
    const std::size_t part = parts.size() - 1;
    if (value == omitted || makers[value] == part) return;
    if (std::exchange(last_readers[value], part) != part && !parts.back().fused) {
      parts.back().inputs.push_back(value);
    }
  };
  for (const NodeId node : graph.nodes()) {
    if (graph.traits(node).constant) continue;
    graph.traits(node).fused ? parts.push_back(fused_part(graph, node))
                             : host_part().nodes.push_back(node);
    std::ranges::for_each(graph.operands(node), read);
    for (const ValueId value : graph.outputs(node)) makers[value] = parts.size() - 1;
  }
  for (const ValueId value : graph.values()) {
    if (makers[value] == SIZE_MAX && graph.is_output(value) && graph.is_weight(value)) {
      host_part().outputs.push_back(value);
      read(value);
    } else if (makers[value] != SIZE_MAX && !parts[makers[value]].fused &&
               (graph.is_output(value) || last_readers[value] != SIZE_MAX)) {
      parts[makers[value]].outputs.push_back(value);
    }
  }
  // Runtimes refuse a model without outputs.
  for (Part& part : parts) {
    if (!part.outputs.empty() || part.nodes.empty()) continue;
    for (const ValueId value : graph.outputs(part.nodes.back())) {
      if (graph.origin(value) == Origin::result) part.outputs = {value};
    }
  }
  return parts;
}

/// Gives each of some things a name that none of the others has.
class UniqueNames {
 public:
  std::string take(std::string name) {
    while (name.empty() || !taken_.insert(name).second) name += fmt::format("_{}", taken_.size());
    return name;
  }

 private:
  std::set<std::string> taken_;
};

/// The names of the values that pass between parts, which are also those of the parts' ports.
class Wires {
 public:
  explicit Wires(const Graph& graph) : graph_(graph), names_(graph.value_count()) {
    for (const ValueId value : graph.inputs()) std::ignore = (*this)[value];
    for (const ValueId value : graph.outputs()) std::ignore = (*this)[value];
  }

  const std::string& operator[](ValueId value) {
    if (names_[value].empty()) names_[value] = unique_.take(std::string(graph_.name(value)));
    return names_[value];
  }

 private:
  const Graph& graph_;
  IdMap<ValueId, std::string> names_;
  UniqueNames unique_;
};

/// What a caller must pass: no weights, and each value once.
std::vector<ValueId> arguments_among(const Graph& graph, std::span<const ValueId> values) {
  std::set<ValueId> seen{omitted};
  std::vector<ValueId> arguments;
  for (const ValueId value : values) {
    if (seen.insert(value).second && !graph.is_weight(value)) arguments.push_back(value);
  }
  return arguments;
}

/// By capture: the payload of the outer value, for those that a Type does not describe in full,
/// such as sequences. A capture has no payload of its own.
using Declarations = std::map<ValueId, std::string_view>;

IdMap<ScopeId, Declarations> declarations_of(const Scopes& scopes) {
  IdMap<ScopeId, Declarations> all(scopes.size());
  for (const ScopeId scope : scopes.keys()) {
    const Graph& outer = scopes[scope].graph;
    for (const NodeId node : outer.nodes()) {
      auto captured = outer.operands(node).subspan(outer.inputs(node).size());
      for (const ScopeId body : scopes.bodies(scope, node)) {
        const auto captures = scopes[body].graph.captures();
        for (const auto [capture, value] : std::views::zip(captures, captured)) {
          if (outer.type(value).is_tensor()) continue;
          const auto further = all[scope].find(value);
          all[body][capture] = further != all[scope].end() ? further->second : outer.payload(value);
        }
        captured = captured.subspan(captures.size());
      }
    }
  }
  return all;
}

/// A part as a model: the ports that are weights become weights of its own.
Graph standalone(const Graph& graph, const Part& part, Wires& wires,
                 const Declarations& declarations, GraphBuilder builder) {
  const Graph body =
      part.fused
          ? graph.fused_body(*part.fused)
          : extract(graph, {.nodes = part.nodes, .inputs = part.inputs, .outputs = part.outputs});
  IdMap<ValueId, ValueId> copies(body.value_count(), omitted);
  std::map<ValueId, ValueId> ports{{omitted, omitted}};
  for (const auto [value, port] : std::views::zip(part.inputs, body.inputs())) {
    if (!ports.contains(value)) {
      ValueSpec spec = builder.spec_of(graph, value);
      spec.name = wires[value];
      if (declarations.contains(value)) spec.payload = declarations.at(value);
      const auto producer = graph.producer(value);
      if (producer && graph.traits(*producer).constant) {
        const NodeId copy = builder.add_node(builder.spec_of(graph, *producer));
        ports.insert_range(
            std::views::zip(graph.outputs(*producer), builder.graph().outputs(copy)));
      } else {
        ports[value] = graph.is_weight(value) ? builder.add_weight(spec) : builder.add_input(spec);
      }
    }
    copies[port] = ports[value];
  }
  for (const ValueId value : body.values()) {
    if (body.origin(value) == Origin::weight) copies[value] = builder.add_copy(body, value);
  }

  std::map<ValueId, ValueId> given(std::from_range, std::views::zip(body.outputs(), part.outputs));
  IdMap<NodeId, NodeId> nodes;
  for (const NodeId node : body.nodes()) {
    NodeSpec spec = builder.spec_of(body, node);
    std::vector<ValueId> operands;
    for (const ValueId value : body.operands(node)) {
      operands.push_back(value == omitted ? omitted : copies[value]);
    }
    std::vector<ValueSpec> outputs(std::from_range, spec.outputs);
    for (const auto [value, output] : std::views::zip(body.outputs(node), outputs)) {
      if (!given.contains(value)) continue;
      output.name = wires[given[value]];
      if (output.type == TypeId::unknown) output.type = builder.intern(graph.type(given[value]));
    }
    spec.operands = operands;
    spec.outputs = outputs;
    nodes.push_back(builder.add_copy(body, node, spec));
    for (const auto [old, copy] :
         std::views::zip(body.outputs(node), builder.graph().outputs(nodes.back()))) {
      copies[old] = copy;
    }
  }
  for (const auto [from, to, kind] : body.order_edges()) {
    builder.add_order_edge({nodes[from], nodes[to], kind});
  }
  for (const ValueId value : body.outputs()) builder.add_output(copies[value]);
  return std::move(builder).finish();
}

/// A name from a model must not lead out of the folder, nor clash where case is ignored.
std::string file_stem(std::string_view name) {
  constexpr std::size_t longest = 100;
  std::string stem;
  for (const unsigned char c : name.substr(0, longest)) {
    stem += std::isalnum(c) != 0 && c < 0x80 ? static_cast<char>(std::tolower(c)) : '_';
  }
  return stem == "manifest" ? stem + '_' : stem;
}

/// No runtime loads an ONNX model unless it says what its inputs hold.
void require_type(const Graph& graph, ValueId port, std::string_view part) {
  const Type& type = graph.type(port);
  if (type.is_tensor() ? type.element != ElementType::unknown : type.kind != TypeKind::unknown)
    return;
  throw Error(
      fmt::format(
          "cannot split at {}: its type is unknown, and the part {} would not load without it",
          in_quotes(graph.name(port)), in_quotes(part)),
      "give the operator that makes it a [[type_rule]] in the backend's file, or move the cut with "
      "--pin");
}

/// The files that the manifest of an earlier split lists, if there is one.
std::vector<std::string> files_listed_in(const fs::path& manifest) try {
  std::error_code error;
  if (!fs::exists(manifest, error)) return {};
  const JsonDocument document(InputFile(manifest).contents());
  std::vector<std::string> files;
  for (const char* list : {"parts", "nested"}) {
    for (const Json part : document.root()[list].elements()) {
      for (const char* key : {"file", "meta"}) files.emplace_back(part[key].string());
    }
  }
  return files;
} catch (const Error& error) {
  throw Error(fmt::format("{} is in the way, and is not the manifest of a split: {}",
                          in_quotes(manifest.string()), error.what()),
              "remove it, or split into another folder");
}

class Splitter {
 public:
  Splitter(const Graph& graph, const fs::path& folder, Outputs& outputs)
      : graph_(graph), folder_(folder), outputs_(outputs) {
    if (const Format* format = find_format(graph.format())) {
      ending_ = format->part_ending();
      payload_ = format->part_payload(graph);
    }
  }

  void run() && {
    const auto earlier = files_listed_in(folder_ / "manifest.json");
    Wires wires(graph_);
    begin_versioned(manifest_, "manifest", manifest_version).member("format", graph_.format());
    write_names("inputs", arguments_among(graph_, graph_.inputs()), wires);
    write_names("outputs", graph_.outputs(), wires);
    manifest_.key("parts").begin_array();
    for (const Part& part : parts_of(graph_)) write_part(graph_, part, wires, {});
    manifest_.end_array().key("nested").begin_array();
    const Scopes scopes(graph_);
    const auto declarations = declarations_of(scopes);
    for (const ScopeId id : scopes.keys() | std::views::drop(1)) {
      const Scope& scope = scopes[id];
      Wires inner(scope.graph);
      for (const FusedRegion& fused : scope.graph.data().fused) {
        write_part(scope.graph, fused_part(scope.graph, fused.node), inner, declarations[id]);
      }
    }
    manifest_.end_array().end_object();
    for (const std::string& file : earlier) refuse_leftover(file);
    outputs_.create(folder_ / "manifest.json").write(std::move(manifest_).finish());
  }

 private:
  /// A part of an earlier split must not lie among the new ones, where it would pass for one.
  void refuse_leftover(const std::string& file) const {
    std::error_code error;
    if (written_.contains(file) || !fs::exists(folder_ / file, error)) return;
    throw Error(fmt::format("{} holds an earlier split, whose {} this one would not replace",
                            in_quotes(folder_.string()), in_quotes(file)),
                "remove the earlier split, or choose another folder");
  }

  void write_names(std::string_view key, std::span<const ValueId> values, Wires& wires) {
    manifest_.member(key, values | std::views::transform([&](ValueId v) { return wires[v]; }));
  }

  void write_part(const Graph& graph, const Part& part, Wires& wires,
                  const Declarations& declarations) {
    const auto arguments = arguments_among(graph, part.inputs);
    Metadata record{.name = part.fused ? label(graph, *part.fused)
                                       : fmt::format("host_{}", host_parts_++)};
    for (const ValueId value : arguments) record.arg_types.push_back(to_string(graph.type(value)));
    for (const ValueId v : part.outputs) record.result_types.push_back(to_string(graph.type(v)));
    if (part.fused) {
      record.backend = backend_of(graph, *part.fused);
      for (const auto& [name, value] : graph.attributes(*part.fused)) {
        record.tags.push_back(fmt::format("{}={}", name, to_string(value)));
      }
    }

    if (graph_.format() == "onnx") {
      for (const ValueId value : arguments) require_type(graph, value, record.name);
    }

    GraphBuilder builder;  // With tables of its own: those of `graph` grow with the whole model.
    builder.set_name(record.name);
    builder.set_format(std::string(graph_.format()));
    builder.set_payload(payload_);
    const std::string stem = stems_.take(file_stem(record.name));
    const std::string file = stem + std::string(ending_);
    const std::string meta = stem + ".meta.json";
    const Graph model = standalone(graph, part, wires, declarations, std::move(builder));
    write_graph(model, folder_ / file, outputs_);
    write_metadata({&record, 1}, folder_ / meta, outputs_);
    written_.insert({file, meta});
    outputs_.close_all();

    manifest_.begin_object().member("name", record.name);
    manifest_.member("backend", part.fused ? std::optional(record.backend) : std::nullopt);
    manifest_.member("file", file).member("meta", meta);
    write_names("inputs", arguments, wires);
    manifest_.key("weights").begin_array(JsonWriter::Style::one_line);
    for (const ValueId value : model.values()) {
      if (model.origin(value) == Origin::weight) manifest_.value(model.name(value));
    }
    manifest_.end_array();
    write_names("outputs", part.outputs, wires);
    manifest_.end_object();
  }

  const Graph& graph_;
  const fs::path& folder_;
  Outputs& outputs_;
  std::string_view ending_ = ".dagcut.json";
  std::string payload_;
  JsonWriter manifest_;
  UniqueNames stems_;
  std::set<std::string> written_;
  std::size_t host_parts_ = 0;
};

}  // namespace

void write_split(const Graph& graph, const fs::path& folder, Outputs& outputs) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error(fmt::format("cannot create the folder {}: {}", in_quotes(folder.string()),
                            error.message()));
  }
  Splitter(graph, folder, outputs).run();
}

}  // namespace dagcut
