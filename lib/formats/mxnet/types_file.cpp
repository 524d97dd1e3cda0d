#include <deque>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/json.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "formats/mxnet/mxnet.hpp"
#include "formats/nnvm/nnvm.hpp"

namespace dagcut::mxnet {
namespace {

/// A node's name, and one of its outputs.
using Key = std::pair<std::string_view, std::uint32_t>;

std::optional<Json> given(Json record, std::string_view key) {
  const auto value = record.find(key);
  return value && !value->is(Json::Kind::null) ? value : std::nullopt;
}

Storage storage_named(Json name) {
  if (name.string() == "default") return Storage::dense;
  if (name.string() == "csr") return Storage::compressed_rows;
  if (name.string() == "row_sparse") return Storage::row_sparse;
  throw name.error(in_quotes(name.string()) + " is not one of default, csr, row_sparse");
}

Dim dim_from(Json size) {
  if (size.is(Json::Kind::string)) return {.symbol = std::string(size.string())};
  if (size.is(Json::Kind::null) || size.integer() < 0) return {};
  return {.size = size.integer()};
}

/// What the record leaves out stays as it is in `type`.
Type updated(Type type, Json record) {
  for (const auto [key, value] : record.members()) {
    if (key != "node" && key != "output" && key != "shape" && key != "dtype" && key != "stype") {
      throw record.error(in_quotes(key) + " is not one of node, output, shape, dtype, stype");
    }
  }
  type.kind = TypeKind::tensor;
  if (const auto shape = given(record, "shape")) {
    type.shape = shape->elements() | std::views::transform(dim_from) | std::ranges::to<Shape>();
  }
  if (const auto dtype = given(record, "dtype")) {
    const auto element = element_type_named(dtype->string());
    if (!element) {
      throw dtype->error(
          in_quotes(dtype->string()) + " is not an element type",
          "the nearest is " + in_quotes(*nearest_name(dtype->string(), element_type_names())));
    }
    type.element = *element;
  }
  if (const auto stype = given(record, "stype")) type.storage = storage_named(*stype);
  return type;
}

/// Names may repeat, so each key has its values in the order of the graph.
std::map<Key, std::deque<ValueId>> values_by_key(const Graph& graph) {
  std::map<Key, std::deque<ValueId>> values;
  nnvm::for_each_entry(
      graph, [&](ValueId variable) { values[{graph.name(variable), 0}].push_back(variable); },
      [&](NodeId node) {
        for (std::uint32_t output = 0; const ValueId value : graph.outputs(node)) {
          values[{graph.name(node), output++}].push_back(value);
        }
      });
  return values;
}

/// A file for a partitioned symbol also lists the copies that are named after nodes inside.
void add_inner_names(const Graph& graph, std::set<std::string, std::less<>>& names) {
  for (const FusedRegion& fused : graph.data().fused) {
    const Graph body = graph.fused_body(fused.node);
    for (const NodeId node : body.nodes()) names.emplace(body.name(node));
    add_inner_names(body, names);
  }
}

}  // namespace

Graph with_types(const Graph& graph, const std::filesystem::path& types_file) try {
  const JsonDocument document(InputFile(types_file).contents());
  auto values = values_by_key(graph);
  std::set<std::string, std::less<>> inner_names;
  add_inner_names(graph, inner_names);
  IdMap<ValueId, std::optional<Json>> records(graph.value_count());
  for (const Json record : document.root().elements()) {
    const std::string_view name = record["node"].string();
    const auto output =
        given(record, "output").transform(&Json::integer<std::uint32_t>).value_or(0);
    const auto found = values.find({name, output});
    if (found != values.end() && !found->second.empty()) {
      records[found->second.front()] = record;
      found->second.pop_front();
    } else if (found != values.end()) {
      throw record.error(
          fmt::format("output {} of {} has a type already", output, in_quotes(name)));
    } else if (!values.contains({name, 0}) && !inner_names.contains(name) &&
               !name.starts_with(nnvm::waiting_key)) {
      // A further output of a known node is no fault: old files do not count the unused ones.
      throw record.error("the model has no node " + in_quotes(name),
                         "export the types from this very model");
    }
  }
  return nnvm::relabel(graph, std::string(graph.payload()),
                       [&](GraphBuilder& builder, ValueId value, ValueSpec& spec) {
                         if (!records[value]) return;
                         spec.type = builder.intern(updated(graph.type(value), *records[value]));
                       });
} catch (const Error& error) {
  throw error.at(printable(types_file.string()));
}

}  // namespace dagcut::mxnet
