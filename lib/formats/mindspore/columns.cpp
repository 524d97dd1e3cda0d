#include "dagcut/formats/columns.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/mindspore/pipeline.hpp"

namespace dagcut {
namespace mindspore {
namespace {

using Step = Tree::Step;
using Names = std::vector<std::string>;

/// How a column came about: some operations, after the histories that went into them.
struct History {
  /// The last operation of a Map. Null where branches merely meet.
  const Step* last = nullptr;
  std::vector<const History*> before{};
};

/// The columns that one dataset gives.
struct Columns {
  /// A column straight from its source has a null history.
  std::map<std::string, const History*> histories{};
  /// Nothing if the source does not tell.
  std::optional<std::string> first{};
  /// The source may give others too, whose names the file does not hold.
  bool open = false;
  /// A Map worked on the first column, whose name is not known.
  const Step* unplaced = nullptr;
};

Names attribute_names(const Step& step, std::string_view key) {
  const auto* names = std::get_if<Names>(step.graph.attribute(step.node, key));
  return names != nullptr ? *names : Names{};
}

Columns columns_of_source(const Step& source) {
  static const std::map<std::string_view, Names> fixed{
      {"CelebADataset", {"image", "attr"}},
      {"Cifar10Dataset", {"image", "label"}},
      {"Cifar100Dataset", {"image", "coarse_label", "fine_label"}},
      {"ImageFolderDataset", {"image", "label"}},
      {"ManifestDataset", {"image", "label"}},
      {"MnistDataset", {"image", "label"}},
      {"TextFileDataset", {"text"}},
  };
  Names names = attribute_names(source, "columns_list");
  if (names.empty()) names = attribute_names(source, "column_names");
  if (const auto known = fixed.find(source.graph.op(source.node).name); known != fixed.end()) {
    names = known->second;
  }
  Columns columns{.open = names.empty()};
  for (const std::string& name : names) columns.histories[name] = nullptr;
  if (!names.empty()) columns.first = names.front();
  return columns;
}

/// Works out the columns of each dataset in turn, children first.
class Tracer {
 public:
  Columns run(const Tree& tree) {
    std::set<const Step*> inside_maps;
    for (const Step& step : tree.steps()) {
      if (step.map && step.children.front()->map &&
          step.children.front()->map_index == step.map_index) {
        inside_maps.insert(step.children.front());
      }
    }
    for (const Step& step : tree.steps()) {
      if (!inside_maps.contains(&step)) given_[&step] = step.map ? after_map(step) : after(step);
    }
    return take(&tree.steps().back());
  }

 private:
  Columns take(const Step* step) { return std::move(given_.extract(step).mapped()); }

  const History* add(const Step* last, std::vector<const History*> before) {
    return &histories_.emplace_back(last, std::move(before));
  }

  /// With as many outputs as inputs each column follows its own; otherwise each follows all.
  void replace(Columns& columns, const Names& inputs, const Names& outputs, const Step* last) {
    std::vector<const History*> taken;
    for (const std::string& name : inputs) {
      taken.push_back(columns.histories[name]);
      columns.histories.erase(name);
    }
    const bool in_place = inputs.size() == outputs.size();
    const History* joint = in_place ? nullptr : add(last, taken);
    for (const auto [i, name] : std::views::enumerate(outputs)) {
      columns.histories[name] = in_place ? add(last, {taken[i]}) : joint;
    }
    const auto was_first = std::ranges::find(inputs, columns.first);
    if (!in_place) {
      columns.first = outputs.front();
    } else if (was_first != inputs.end()) {
      columns.first = outputs[was_first - inputs.begin()];
    }
  }

  static void project(Columns& columns, const Names& kept) {
    if (kept.empty()) return;
    Columns projected{.first = kept.front(), .unplaced = columns.unplaced};
    for (const std::string& name : kept) projected.histories[name] = columns.histories[name];
    columns = std::move(projected);
  }

  Columns after_map(const Step& last) {
    Columns columns = take(Tree::operations_up_to(last).front()->children.front());
    Names inputs = names_in(*last.map, "input_columns");
    const Names outputs = names_in(*last.map, "output_columns");
    if (inputs.empty() && columns.first) inputs = {*columns.first};
    if (inputs.empty()) {
      columns.unplaced = &last;
    } else {
      replace(columns, inputs, outputs.empty() ? inputs : outputs, &last);
    }
    project(columns, names_in(*last.map, "project_columns"));
    return columns;
  }

  Columns after(const Step& step) {
    if (step.children.empty()) return columns_of_source(step);
    Columns columns = take(step.children.front());
    for (const Step* child : step.children | std::views::drop(1)) {
      const Columns other = take(child);
      for (const auto& [name, history] : other.histories) {
        columns.histories[name] = add(nullptr, {columns.histories[name], history});
      }
      columns.open |= other.open;
      if (columns.unplaced == nullptr) columns.unplaced = other.unplaced;
    }
    const std::string& op = step.graph.op(step.node).name;
    const Names outputs = attribute_names(step, "output_columns");
    if ((op == "Rename" || op == "Batch") && !outputs.empty()) {
      replace(columns, attribute_names(step, "input_columns"), outputs, nullptr);
    }
    if (op == "Project") project(columns, attribute_names(step, "columns"));
    return columns;
  }

  std::map<const Step*, Columns> given_;
  std::deque<History> histories_;
};

std::set<const Step*> operations_in(const History* history) {
  std::set<const Step*> operations;
  std::set<const History*> seen{nullptr};
  for (std::vector pending{history}; !pending.empty();) {
    const History* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    pending.append_range(next->before);
    if (next->last != nullptr && !operations.contains(next->last)) {
      operations.insert_range(Tree::operations_up_to(*next->last));
    }
  }
  return operations;
}

std::string parameters_of(const Step& step) {
  JsonWriter json(JsonWriter::Style::one_line);
  write_members(step.graph.attributes(step.node), json.begin_object());
  copy_members(JsonPayload(step.graph.payload(step.node)).find("params"), json);
  return std::string(json.end_object().text());
}

}  // namespace
}  // namespace mindspore

std::vector<ColumnStep> column_steps(const Graph& pipeline, std::string_view column) {
  using namespace mindspore;
  if (pipeline.format() != format_name) {
    throw Error(fmt::format("a graph of format {} has no columns", in_quotes(pipeline.format())),
                "only MindSpore's data pipelines have");
  }
  const Tree tree(pipeline);
  Tracer tracer;
  Columns columns = tracer.run(tree);
  if (!columns.open && !columns.histories.contains(std::string(column))) {
    throw Error("the pipeline gives no column " + in_quotes(column),
                fmt::format("it gives {}", fmt::join(columns.histories | std::views::keys |
                                                         std::views::transform(in_quotes),
                                                     ", ")));
  }
  if (const auto* step = columns.unplaced) {
    throw Error(describe(step->graph, step->node) +
                    " works on the first column, whose name the file does not hold",
                "give its map input_columns");
  }
  const auto operations = operations_in(columns.histories[std::string(column)]);
  std::vector<ColumnStep> steps;
  for (const auto& step : tree.steps()) {
    if (!operations.contains(&step)) continue;
    steps.push_back({.node = label(step.graph, step.node),
                     .op = step.graph.op(step.node).name,
                     .parameters = parameters_of(step),
                     .backend = std::string(step.fused ? backend_of(pipeline, *step.fused) : "")});
  }
  return steps;
}

}  // namespace dagcut
