#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "formats/json_format.hpp"
#include "formats/nnvm/nnvm.hpp"

namespace dagcut::nnvm {
namespace {

using Style = JsonWriter::Style;

class Writer {
 public:
  Writer(const Graph& graph, JsonWriter& json, Style style)
      : graph_(graph), json_(json), style_(style), form_(graph.payload()) {
    refuse_fused(graph, "a subgraph of another operator");
    if (!graph.captures().empty()) throw Error("a subgraph cannot capture values", use_own_format);
  }

  void run() {
    json_.begin_object(style_).key("nodes").begin_array();
    for_each_entry(
        graph_, [&](ValueId value) { write_variable(value); },
        [&](NodeId node) { write_node(node); });
    json_.end_array().member("arg_nodes", variables_);
    if (!form_.find("no_row_ptr")) json_.member("node_row_ptr", row_ptr_);
    json_.key("heads");
    write_entries(graph_.outputs(), form_.find("head_versions"));
    copy_members(form_.find("rest"), json_);
    json_.end_object();
  }

 private:
  /// Starts the file's next node, which has `outputs` values, and gives its position.
  std::uint32_t begin_node(std::string_view op, std::string_view name, std::size_t outputs) {
    json_.begin_object(Style::one_line).member("op", op).member("name", name);
    const auto position = static_cast<std::uint32_t>(row_ptr_.size() - 1);
    row_ptr_.push_back(row_ptr_.back() + outputs);
    owners_.insert(owners_.end(), outputs, position);
    return position;
  }

  void write_variable(ValueId value) {
    if (graph_.tensor(value) != nullptr) {
      throw Error(fmt::format("this format holds no weights, so the new weight {} would be lost",
                              in_quotes(graph_.name(value))),
                  use_own_format);
    }
    variables_.push_back(begin_node("null", graph_.name(value), 1));
    copy_members(JsonPayload(graph_.payload(value)).find("rest"), json_);
    json_.key("inputs").begin_array().end_array().end_object();
  }

  void write_node(NodeId node) try {
    const JsonPayload form(graph_.payload(node));
    positions_.push_back(
        begin_node(graph_.op(node).name, graph_.name(node), graph_.outputs(node).size()));
    write_attributes(graph_.attributes(node), form);
    json_.key("inputs");
    write_entries(graph_.inputs(node), form.find("versions"));
    const bool has_controls = write_controls(node, form.find("control_ranks"));
    if (graph_.traits(node).has_bodies) {
      json_.key("subgraphs").begin_array();
      for (const Body& body : graph_.bodies(node)) Writer(body.graph, json_, style_).run();
      json_.end_array();
    }
    copy_members(form.find("rest"), json_, {has_controls ? "control_deps" : "op"});
    json_.end_object();
  } catch (const Error& error) {
    throw error.at(describe(graph_, node));
  }

  void write_attributes(const Attributes& attributes, const JsonPayload& form) {
    std::map<std::string_view, std::string_view> spellings;
    if (const auto noted = form.find("spellings")) {
      for (const auto [name, text] : noted->members()) spellings[name] = text.string();
    }
    // Each attribute goes back under the key that it came from, and a new one under the first.
    std::vector<std::string_view> groups;
    std::multimap<std::string_view, std::size_t> homes;
    if (const auto noted = form.find("groups")) {
      for (const auto [group, names] : noted->members()) {
        for (const Json name : names.elements()) homes.emplace(name.string(), groups.size());
        groups.push_back(group);
      }
    }
    if (groups.empty() && !attributes.empty()) groups.emplace_back("attrs");
    std::vector<std::vector<const Attribute*>> members(groups.size());
    for (const Attribute& attribute : attributes) {
      const auto home = homes.lower_bound(attribute.name);
      const bool known = home != homes.end() && home->first == attribute.name;
      members[known ? homes.extract(home).mapped() : 0].push_back(&attribute);
    }

    for (const auto& [group, held] : std::views::zip(groups, members)) {
      json_.key(group).begin_object();
      for (const Attribute* attribute : held) {
        const std::string text = spell(attribute->value);
        const auto old = spellings.find(attribute->name);
        const bool unchanged =
            old != spellings.end() && spell(parse_attribute(old->first, old->second)) == text;
        json_.member(attribute->name, unchanged ? old->second : text);
      }
      json_.end_object();
    }
  }

  void write_entries(std::span<const ValueId> values, std::optional<Json> noted_versions) {
    std::vector<std::uint32_t> versions;
    if (noted_versions && noted_versions->size() == values.size()) {
      for (const Json each : noted_versions->elements()) {
        versions.push_back(each.integer<std::uint32_t>());
      }
    }
    json_.begin_array(Style::one_line);
    for (const auto [i, value] : std::views::enumerate(values)) {
      if (value == omitted) throw Error("this format has no omitted inputs", use_own_format);
      const std::uint32_t owner = owners_[value];
      json_.begin_array().value(owner).value(index_of(value) - row_ptr_[owner]);
      if (!short_entries_ || !versions.empty()) json_.value(versions.empty() ? 0 : versions[i]);
      json_.end_array();
    }
    json_.end_array();
  }

  bool write_controls(NodeId node, std::optional<Json> ranks) {
    std::vector<std::uint32_t> sorted;
    for (const OrderEdge edge : graph_.order_edges(node)) {
      if (edge.kind == OrderEdge::Kind::control) sorted.push_back(positions_[edge.from]);
    }
    if (sorted.empty()) return false;
    std::vector<std::uint32_t> listed;
    std::vector<bool> is_listed(sorted.size());
    if (ranks) {
      for (const Json each : ranks->elements()) {
        const auto rank = each.integer<std::size_t>();
        if (rank >= sorted.size()) continue;  // Fusing has merged some of them.
        listed.push_back(sorted[rank]);
        is_listed[rank] = true;
      }
    }
    json_.member("control_deps", std::ranges::contains(is_listed, false) ? sorted : listed);
    return true;
  }

  const Graph& graph_;
  JsonWriter& json_;
  Style style_;
  JsonPayload form_;
  bool short_entries_ = form_.find("short_entries").has_value();
  // Positions in the file.
  IdMap<NodeId, std::uint32_t> positions_;
  IdMap<ValueId, std::uint32_t> owners_;
  std::vector<std::uint32_t> variables_;
  std::vector<std::size_t> row_ptr_{0};
};

}  // namespace

std::string write(const Graph& graph, Style style) {
  JsonWriter json;
  Writer(graph, json, style).run();
  return std::move(json).finish();
}

}  // namespace dagcut::nnvm
