#include "dagcut/formats/format.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

const Format& format_of(const std::filesystem::path& path, std::string_view contents) {
  if (contents.empty()) throw Error("the file is empty", "download or export the model again");
  if (contents.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer, not the model itself", "run `git lfs pull` to get it");
  }
  for (const Format* format : formats()) {
    if (format->recognises(path, contents)) return *format;
  }
  throw Error("this is not a model in any format that dagcut reads",
              "docs/formats.md lists the formats");
}

const Format& format_for(const std::filesystem::path& path, const Graph& graph) {
  for (const Format* format : formats()) {
    if (format->writes(path, graph)) return *format;
  }
  throw Error(fmt::format("a graph of format {} cannot be saved under this name",
                          in_quotes(graph.format())),
              "keep the ending of its own format, or use .dagcut or .dagcut.json");
}

}  // namespace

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
  const InputFile file(path);
  return format_of(path, file.contents()).read(path, file.contents(), options);
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_graph(const Graph& graph, const std::filesystem::path& path, Outputs& outputs) try {
  format_for(path, graph).write(graph, path, outputs);
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_graph(const Graph& graph, const std::filesystem::path& path) {
  Outputs outputs;
  write_graph(graph, path, outputs);
  outputs.commit();
}

}  // namespace dagcut
