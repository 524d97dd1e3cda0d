#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/rewriter.hpp"

#include "formats/json_format.hpp"
#include "formats/mxnet/mxnet.hpp"
#include "formats/mxnet/relays.hpp"
#include "formats/mxnet/walk.hpp"
#include "formats/nnvm/nnvm.hpp"

// MXNet loads a subgraph more strictly than a whole symbol. It upgrades nothing in it, keeps only
// what its outputs reach, and numbers its inputs in the order of a depth-first walk.

namespace dagcut::mxnet {
namespace {

constexpr std::int64_t unversioned = 800;
constexpr std::int64_t first_with_statistics = 900;
constexpr std::int64_t first_with_optional_axis = 905;

/// What holds for a whole symbol.
struct Symbol {
  std::int64_t version = unversioned;
  /// With optimizer steps, the order of all writes is stated as control dependencies. MXNet's
  /// oneDNN pass refuses those, so running statistics alone are kept in order by relays.
  bool has_updates = false;
};

/// The operators that write to their inputs are the optimizers' steps.
bool has_updates(const Graph& graph) {
  const auto is_update = [](const Operator& op) { return op.name.contains("_update"); };
  return std::ranges::any_of(graph.tables().operators, is_update) ||
         std::ranges::any_of(graph.data().regions,
                             [](const auto& regions) { return has_updates(regions->source); });
}

void state_order(const Graph& graph, Symbol symbol, GraphBuilder& copy) {
  for (const auto [from, to, kind] : graph.order_edges()) {
    copy.add_order_edge({from, to, symbol.has_updates ? OrderEdge::Kind::control : kind});
  }
}

Graph in_order(const Graph& graph, Symbol symbol) {
  return symbol.has_updates ? graph : with_effects_in_order(graph);
}

/// Operators reject attributes that are not theirs, unless these have "__" on both sides.
/// That leaves the meaning of `lr_mult`, but `weight_lr_mult` has no such form: it is put aside for
/// the reader to restore.
Attributes upgraded(std::string_view op, const Attributes& attributes, std::int64_t version) {
  static constexpr auto hidden = std::to_array<std::string_view>(
      {"ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage"});
  std::vector<Attribute> kept;
  for (const auto& [name, value] : attributes) {
    const bool means_no_axis = version < first_with_optional_axis && name == "axis" &&
                               (op == "argmax" || op == "argmin") && nnvm::spell(value) == "-1";
    const bool hide = std::ranges::any_of(hidden, [&](auto key) { return name.ends_with(key); });
    const std::string_view prefix =
        std::ranges::contains(hidden, name) ? "__" : nnvm::hidden_prefix;
    if (!means_no_axis) kept.emplace_back(hide ? fmt::format("{}{}__", prefix, name) : name, value);
  }
  return Attributes(std::move(kept));
}

/// A fused node's subgraph as MXNet needs it.
struct Call {
  Graph body;
  /// For each input in MXNet's order: its position among the fused node's inputs, or else the
  /// name of a variable that the file left implicit.
  std::vector<std::variant<std::size_t, std::string>> inputs{};
  std::vector<std::uint32_t> versions{};
};

/// The form of a node whose control dependencies are to be listed in ascending order.
std::string without_ranks(std::string_view payload) {
  if (!payload.contains("control_ranks")) return std::string(payload);
  JsonWriter json(JsonWriter::Style::compact);
  copy_members(JsonDocument(payload).root(), json.begin_object(), {"control_ranks"});
  return std::string(json.end_object().text());
}

/// A body shares the tables of the whole graph, which a builder would copy to intern anything.
Graph with_own_tables(const Graph& body) {
  GraphBuilder builder;
  builder.set_format(std::string(body.format()));
  nnvm::for_each_entry(
      body, [&](ValueId value) { builder.add_copy(body, value); },
      [&](NodeId node) {
        NodeSpec spec = builder.spec_of(body, node);
        spec.operands = body.operands(node);
        builder.add_copy(body, node, spec);
      });
  builder.list_as_in(body, IdMap<ValueId, ValueId>(std::from_range, body.values()));
  for (const OrderEdge edge : body.order_edges()) builder.add_order_edge(edge);
  for (const ValueId output : body.outputs()) builder.add_output(output);
  return std::move(builder).finish();
}

Graph lowered(const Graph& graph, Symbol symbol);

class CallBuilder {
 public:
  CallBuilder(const Graph& body, Symbol symbol)
      : source_(lowered(with_own_tables(body), symbol)), symbol_(symbol), builder_(source_) {}

  Call run() && {
    for (const auto [position, input] : std::views::enumerate(source_.inputs())) {
      copies_[input] = add_input(source_.name(input), static_cast<std::size_t>(position));
    }
    for (const NodeId node : source_.nodes()) add_node(node);
    state_order(source_, symbol_, builder_);
    for (const ValueId output : source_.outputs()) builder_.add_output(copies_[output]);
    return in_walking_order(in_order(std::move(builder_).finish(), symbol_));
  }

 private:
  struct Port {
    std::variant<std::size_t, std::string> source;
    std::uint32_t version = 0;
  };

  Port& port_of(const Graph& body, ValueId input) { return ports_.find(body.name(input))->second; }

  /// MXNet tells the auxiliary states of a subgraph from its arguments by name.
  ValueId add_input(std::string_view name, std::variant<std::size_t, std::string> source) {
    std::string unique(name);
    while (ports_.contains(unique)) unique += fmt::format("_{}", ports_.size());
    const ValueId input = builder_.add_input({.name = unique});
    ports_.emplace(unique, Port{.source = std::move(source)});
    return input;
  }

  ValueId copy_of(ValueId value) const {
    if (value != omitted && copies_[value] != omitted) return copies_[value];
    throw Error("a subgraph cannot omit an input or hold a weight of its own", use_own_format);
  }

  void add_node(NodeId node) {
    const std::string& op = source_.op(node).name;
    std::vector<ValueId> operands;
    for (const ValueId value : source_.operands(node)) operands.push_back(copy_of(value));
    if (symbol_.version < first_with_statistics && nnvm::updates_statistics(op, operands.size()) &&
        operands.size() == 3) {
      for (const char* role : {"moving_mean", "moving_var"}) {
        const std::string name = fmt::format("{}_{}", source_.name(node), role);
        operands.push_back(add_input(name, name));
      }
    }
    auto versions = versions_of(source_, node);
    versions.resize(operands.size());
    for (const auto [position, operand] : std::views::enumerate(operands)) {
      if (!builder_.graph().producer(operand)) {
        Port& port = port_of(builder_.graph(), operand);
        const std::uint32_t least = nnvm::updates_statistics(op, position) ? 1 : 0;
        port.version = std::max({port.version, versions[position], least});
      }
    }

    const std::string payload = without_ranks(source_.payload(node));
    NodeSpec spec = builder_.spec_of(source_, node);
    spec.operands = operands;
    spec.payload = payload;
    spec.attributes = builder_.intern(upgraded(op, source_.attributes(node), symbol_.version));
    const auto results = builder_.graph().outputs(builder_.add_node(spec));
    for (const auto [old, copy] : std::views::zip(source_.outputs(node), results)) {
      copies_[old] = copy;
    }
  }

  /// A node that no output reaches gives one more output. An input that none reaches is dropped.
  Call in_walking_order(const Graph& body) {
    Call call;
    std::vector<ValueId> inputs;
    IdMap<ValueId, std::uint8_t> met(body.value_count());
    std::vector<ValueId> outputs;
    Walk walk(body, {.variable = [&](ValueId input) {
                if (std::exchange(met[input], 1) != 0) return;
                inputs.push_back(input);
                call.inputs.push_back(port_of(body, input).source);
                call.versions.push_back(port_of(body, input).version);
              }});
    const auto add_output = [&](ValueId output) { walk.from(outputs.emplace_back(output)); };
    std::ranges::for_each(body.outputs(), add_output);
    for (const NodeId node : body.nodes() | std::views::reverse) {
      if (walk.has_reached(node)) continue;
      if (body.outputs(node).empty()) throw Error(describe(body, node) + " has no output");
      add_output(body.outputs(node).front());
    }
    const auto nodes = body.nodes() | std::ranges::to<std::vector>();
    call.body =
        with_copied_outputs(extract(body, {.nodes = nodes, .inputs = inputs, .outputs = outputs}));
    return call;
  }

  Graph source_;
  Symbol symbol_;
  GraphBuilder builder_;
  IdMap<ValueId, ValueId> copies_ = IdMap<ValueId, ValueId>(source_.value_count(), omitted);
  /// By the name of the input.
  std::map<std::string, Port, std::less<>> ports_;
};

Attributes attributes_of(const Graph& graph, NodeId node, const Graph& body) {
  std::vector<Attribute> marks{
      {std::string(nnvm::backend_key), std::string(backend_of(graph, node))}};
  for (const auto& [name, value] : graph.attributes(node)) {
    marks.emplace_back(fmt::format("{}{}__", nnvm::hidden_prefix, name), value);
  }
  marks.emplace_back(std::string(nnvm::subgraph_key),
                     nnvm::write(body, JsonWriter::Style::compact));
  return Attributes(std::move(marks));
}

void add_cached_op(const Graph& graph, NodeId node, Symbol symbol, Rewriter& rewriter) {
  const Call call = CallBuilder(graph.fused_body(node), symbol).run();
  GraphBuilder& builder = rewriter.builder();
  std::vector<ValueId> operands;
  for (const auto& source : call.inputs) {
    const auto* position = std::get_if<std::size_t>(&source);
    operands.push_back(position != nullptr
                           ? rewriter[graph.operands(node)[*position]]
                           : builder.add_weight({.name = std::get<std::string>(source)}));
  }
  JsonWriter form(JsonWriter::Style::compact);
  form.begin_object().member("versions", call.versions).end_object();
  const std::vector<ValueSpec> outputs(call.body.outputs().size());
  const Body body{.graph = call.body};
  const NodeId added = builder.add_node({
      .op = builder.intern(Operator{.name = std::string(nnvm::cached_op)}),
      .name = graph.name(node),
      .operands = operands,
      .outputs = outputs,
      .attributes = builder.intern(attributes_of(graph, node, call.body)),
      .payload = form.text(),
      .bodies = {&body, 1},
  });
  rewriter.map(node, added);
  for (const auto [old, copy] :
       std::views::zip(graph.outputs(node), builder.graph().outputs(added))) {
    rewriter.map(old, copy);
  }
}

Graph lowered(const Graph& graph, Symbol symbol) {
  if (graph.data().fused.empty()) return graph;
  Rewriter rewriter(graph);
  for (const NodeId node : graph.nodes()) {
    if (graph.traits(node).fused) {
      add_cached_op(graph, node, symbol, rewriter);
    } else {
      rewriter.copy(node);
    }
  }
  state_order(graph, symbol, rewriter.builder());
  // The row pointers count a fused node's outputs for the next reader.
  const JsonPayload old(graph.payload());
  JsonWriter form(JsonWriter::Style::compact);
  form.begin_object();
  for (const char* key : {"rest", "head_versions"}) {
    if (const auto noted = old.find(key)) noted->write_to(form.key(key));
  }
  rewriter.builder().set_payload(std::string(form.end_object().text()));
  return std::move(rewriter).finish();
}

}  // namespace

std::int64_t version_in(std::optional<Json> symbol) {
  const auto attributes = symbol ? symbol->find("attrs") : std::nullopt;
  const auto version = attributes ? attributes->find("mxnet_version") : std::nullopt;
  return version ? version->at(1).integer() : unversioned;
}

Graph with_cached_ops(const Graph& graph) {
  if (graph.data().fused.empty()) return graph;
  const Symbol symbol{.version = version_in(JsonPayload(graph.payload()).find("rest")),
                      .has_updates = has_updates(graph)};
  return with_output_names(in_order(lowered(graph, symbol), symbol), graph);
}

}  // namespace dagcut::mxnet
