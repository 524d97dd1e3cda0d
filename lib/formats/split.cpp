#include "dagcut/formats/split.hpp"

#include <cctype>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/json.hpp"
#include "dagcut/archive/object_graph.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/formats/metadata.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "formats/parts.hpp"

namespace dagcut {
namespace {

namespace fs = std::filesystem;
using namespace split;

constexpr std::uint32_t manifest_version = 1;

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
    const std::vector<Part> parts = parts_of(graph_);
    const Scopes scopes(graph_);
    std::size_t total = parts.size();
    for (const Scope& body : scopes | std::views::drop(1)) total += body.graph.data().fused.size();
    Activity activity("Writing parts", total);
    for (const Part& part : parts) {
      write_part(graph_, part, wires, {});
      activity.step();
    }
    manifest_.end_array().key("nested").begin_array();
    const auto declarations = declarations_of(scopes);
    for (const ScopeId id : scopes.keys() | std::views::drop(1)) {
      const Scope& scope = scopes[id];
      Wires inner(scope.graph);
      for (const FusedRegion& fused : scope.graph.data().fused) {
        write_part(scope.graph, fused_part(scope.graph, fused.node), inner, declarations[id]);
        activity.step();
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
