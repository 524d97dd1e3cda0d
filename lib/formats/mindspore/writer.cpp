#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/mindspore/pipeline.hpp"

namespace dagcut::mindspore {
namespace {

using Step = Tree::Step;
using Style = JsonWriter::Style;

/// Whether an operation, or one nested in it, may give more or fewer columns than it takes.
bool may_change_width(const Step& step) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"Duplicate", "Unique", "SlicePatches", "Magphase", "FiveCrop", "TenCrop", "Concatenate",
       "FuncWrapper", "PyFuncOp", "Plugin"});
  const std::string& op = step.graph.op(step.node).name;
  const std::string_view payload = step.graph.payload(step.node);
  const AttributeValue* offsets = step.graph.attribute(step.node, "with_offsets");
  return (offsets != nullptr && *offsets == AttributeValue(true)) ||
         payload.contains(R"("with_offsets":true)") ||
         std::ranges::any_of(names, [&](std::string_view name) {
           return op == name || payload.contains(fmt::format(R"("tensor_op_name":"{}")", name));
         });
}

/// The operations of one of the file's Maps, which may become several.
class MapPieces {
 public:
  explicit MapPieces(const Step& last)
      : operations_(Tree::operations_up_to(last)),
        inputs_(names_in(*last.map, "input_columns")),
        outputs_(names_in(*last.map, "output_columns")) {
    if (outputs_.empty()) outputs_ = inputs_;
    for (const auto [i, step] : std::views::enumerate(operations_)) {
      if (!may_change_width(*step)) continue;
      if (!first_change_) first_change_ = i;
      last_change_ = i;
    }
    if (!first_change_ && std::max(inputs_.size(), 1UZ) != std::max(outputs_.size(), 1UZ)) {
      first_change_ = 0;  // Any of them may be the one.
      last_change_ = std::ssize(operations_) - 1;
    }
  }

  [[nodiscard]] std::span<const Step* const> operations() const noexcept { return operations_; }

  /// The names of the columns between two operations, once a Map ends there.
  [[nodiscard]] const std::vector<std::string>& columns_before(std::ptrdiff_t position) const {
    if (!first_change_ || position <= *first_change_) return inputs_;
    if (position > last_change_) return outputs_;
    const Step& step = *operations_[position];
    throw Error(fmt::format("the Map cannot be split before {}, as the number of columns there is "
                            "not known",
                            describe(step.graph, step.node)),
                "split the Map at that place in the script that makes the pipeline");
  }

 private:
  std::vector<const Step*> operations_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::optional<std::ptrdiff_t> first_change_;
  std::ptrdiff_t last_change_ = 0;
};

class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), tree_(graph) {}

  std::string run() && {
    write(tree_.steps().back(), 1);
    return std::move(json_).finish();
  }

 private:
  void write(const Step& step, std::size_t depth) {
    if (step.map) {
      const MapPieces map(step);
      write_map(map, std::ssize(map.operations()), depth);
      return;
    }
    begin_dataset(step, depth);
    json_.member("op_type", step.graph.op(step.node).name);
    write_members(step.graph.attributes(step.node), json_);
    copy_members(JsonPayload(step.graph.payload(step.node))["rest"], json_);
    json_.key("children").begin_array();
    for (const Step* child : step.children) write(*child, depth + 1);
    json_.end_array().end_object();
  }

  void begin_dataset(const Step& step, std::size_t depth) {
    require_depth(depth);
    json_.begin_object();
    if (!step.fused) return;
    const auto& all = graph_.data().fused;
    const auto number = std::ranges::lower_bound(all, *step.fused, {}, &FusedRegion::node);
    json_.key(mark_key).begin_object(Style::one_line);
    json_.member("backend", backend_of(graph_, *step.fused))
        .member("subgraph", number - all.begin());
    json_.member("name", graph_.name(*step.fused));
    // The Map's own setting is about to be replaced.
    if (const auto own = step.map ? step.map->find("offload") : std::nullopt) {
      own->write_to(json_.key("offload"));
    }
    if (!graph_.attributes(*step.fused).empty()) {
      write_members(graph_.attributes(*step.fused), json_.key("attributes").begin_object());
      json_.end_object();
    }
    json_.end_object();
  }

  /// Writes the operations before `end`: a Map of those in one subgraph, above a Map of the rest.
  void write_map(const MapPieces& map, std::ptrdiff_t end, std::size_t depth) {
    const auto all = map.operations();
    const Step& last = *all[end - 1];
    std::ptrdiff_t begin = end - 1;
    while (begin > 0 && all[begin - 1]->fused == last.fused) --begin;
    const bool is_last = end == std::ssize(all);

    begin_dataset(last, depth);
    if (begin > 0) json_.member(sequel_key, true);
    if (last.fused) json_.member("offload", true);
    for (const auto [key, value] : last.map->members()) {
      if (key == "input_columns" && begin > 0) {
        json_.member(key, map.columns_before(begin));
      } else if (key == "output_columns" && !is_last) {
        json_.member(key, map.columns_before(end));
      } else if ((key == "project_columns" || key == "callback") && !is_last) {
        json_.key(key).begin_array().end_array();
      } else if ((key != "cache" || is_last) && (key != "offload" || !last.fused)) {
        value.write_to(json_.key(key));
      }
    }
    json_.key("operations").begin_array();
    for (const Step* step : all.first(end).subspan(begin)) write_operation(*step);
    json_.end_array().key("children").begin_array();
    begin > 0 ? write_map(map, begin, depth + 1) : write(*all.front()->children.front(), depth + 1);
    json_.end_array().end_object();
  }

  void write_operation(const Step& step) {
    const JsonPayload form(step.graph.payload(step.node));
    const Attributes& attributes = step.graph.attributes(step.node);
    const bool has_params = form.find("params") || !attributes.empty();
    json_.begin_object(Style::one_line);
    copy_members(form["rest"], json_, {has_params ? "tensor_op_params" : ""});
    if (has_params) {
      write_members(attributes, json_.key("tensor_op_params").begin_object());
      copy_members(form.find("params"), json_);
      json_.end_object();
    }
    json_.end_object();
  }

  const Graph& graph_;
  Tree tree_;
  JsonWriter json_;
};

class PipelineFormat final : public JsonFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return format_name; }

  [[nodiscard]] bool recognises_json(Json root) const override {
    return root.find("op_type") || root.find("children");
  }

  [[nodiscard]] Graph read_json(const std::filesystem::path& /*path*/, const JsonDocument& document,
                                const ReadOptions& options) const override {
    return prepare(read_pipeline(document.root()), options);
  }

  /// As with MindSpore's own files, only the owner may read a new one.
  void write(const Graph& graph, const std::filesystem::path& path,
             Outputs& outputs) const override {
    using enum std::filesystem::perms;
    const std::string text = Writer(graph).run();
    outputs.create(path, owner_read | owner_write).write(text);
  }
};

}  // namespace

const Format& format() {
  static const PipelineFormat format;
  return format;
}

}  // namespace dagcut::mindspore
