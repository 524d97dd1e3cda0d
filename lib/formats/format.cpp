#include "dagcut/formats/format.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"

namespace dagcut {
namespace {

const Format& format_named(std::string_view name) {
  if (const Format* format = find_format(name)) return *format;
  throw Error(fmt::format("there is no format {}", in_quotes(name)),
              fmt::format("the formats are {}",
                          fmt::join(formats() | std::views::transform(&Format::name), ", ")));
}

Graph read_contents(const std::filesystem::path& path, std::string_view contents,
                    const ReadOptions& options) {
  if (contents.empty()) throw Error("the file is empty", "download or export the model again");
  if (contents.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer, not the model itself", "run `git lfs pull` to get it");
  }
  if (!options.format.empty()) return format_named(options.format).read(path, contents, options);
#ifdef DAGCUT_WITH_JSON
  if (is_json_file(path, contents)) return read_json_model(path, contents, options);
#endif
  for (const Format* format : formats()) {
    if (format->recognises(path, contents)) return format->read(path, contents, options);
  }
  throw Error("this is not a model in any format that dagcut reads",
              "docs/formats.md lists the formats; --format names one whatever the file is called");
}

const Format& format_for(const std::filesystem::path& path, const Graph& graph,
                         std::string_view name) {
  if (name.empty()) {
    for (const Format* format : formats()) {
      if (format->writes(path, graph)) return *format;
    }
  } else if (const Format& named = format_named(name);
             named.holds_any_graph() || name == graph.format()) {
    return named;
  }
  const Format* own = find_format(graph.format());
  const bool is_json = own != nullptr && own->part_ending().ends_with(".json");
  throw Error(fmt::format("the graph is of format {}, and dagcut does not translate operators "
                          "between frameworks",
                          in_quotes(graph.format())),
              fmt::format("write {}.dagcut or .dagcut.json instead",
                          own == nullptr
                              ? ""
                              : fmt::format("{} for {} itself, or ",
                                            is_json ? ".json" : own->part_ending(), own->name())));
}

}  // namespace

bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  const auto lower = [](unsigned char c) { return static_cast<char>(std::tolower(c)); };
  return std::ranges::ends_with(path.native(), ending, {}, lower);
}

std::string_view backend_of(const Graph& graph, NodeId fused) {
  const std::string_view domain = graph.op(fused).domain;
  return domain.substr(domain.starts_with(fused_domain_prefix) ? fused_domain_prefix.size() : 0);
}

Graph Format::prepare(const Graph& graph, const ReadOptions& options) const {
  const Preparation& wanted = options.preparation;
  if (!wanted.dims.empty() || !wanted.shapes.empty() || wanted.fold_shapes) {
    throw Error(fmt::format("shapes cannot be fixed or folded in a {} graph", name()),
                "leave out --dim, --shape and --fold-shapes");
  }
  if (options.types_file) {
    throw Error(fmt::format("a {} graph takes no file of types", name()), "leave out --types");
  }
  return graph;
}

const Format* find_format(std::string_view name) {
  const auto all = formats();
  const auto found = std::ranges::find(all, name, &Format::name);
  return found == all.end() ? nullptr : *found;
}

Graph read_graph(const std::filesystem::path& path, const ReadOptions& options) try {
  const Activity activity("Reading the model");
  const InputFile file(path);
  return read_contents(path, file.contents(), options);
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_graph(const Graph& graph, const std::filesystem::path& path, Outputs& outputs,
                 std::string_view format) try {
  const Activity activity("Writing the model");
  format_for(path, graph, format).write(graph, path, outputs);
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  Outputs outputs;
  write_graph(graph, path, outputs);
  outputs.commit();
}

}  // namespace dagcut
