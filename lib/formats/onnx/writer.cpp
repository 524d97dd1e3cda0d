#include "formats/onnx/writer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/support/interruption.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "formats/onnx/functions.hpp"
#include "formats/onnx/inference.hpp"
#include "formats/onnx/names.hpp"
#include "formats/onnx/node_fields.hpp"
#include "formats/onnx/notes.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::GraphProto;
using onnx::NodeProto;

/// Adds to a model's or a function's opset imports as its nodes need.
class Imports {
 public:
  explicit Imports(Repeated<onnx::OperatorSetIdProto>& list)
      : list_(&list), known_(opsets_of(list)) {}

  [[nodiscard]] std::int64_t version(std::string_view domain) const {
    return version_of(known_, domain);
  }

  void add(std::string_view domain, std::int64_t version) {
    if (known_.emplace(domain, version).second) add_import(*list_, domain, version);
  }

 private:
  Repeated<onnx::OperatorSetIdProto>* list_;
  Opsets known_;
};

/// Its types are inferred through its own definition, which reads an attribute. Inside a function,
/// ONNX Runtime gives that attribute no default, and refuses the model.
bool needs_stated_defaults(const Operator& op) {
  return op.name == "MeanVarianceNormalization" && op.domain.empty();
}

std::vector<std::string_view> names_in(const Repeated<onnx::ValueInfoProto>& values) {
  std::vector<std::string_view> names;
  for (const auto& value : values) names.emplace_back(value.name());
  return names;
}

void declare(const Graph& graph, ValueId value, std::string_view name, onnx::ValueInfoProto& info) {
  info.set_name(name);
  if (graph.type(value).kind != TypeKind::unknown &&
      !unpack(Payload::type, graph.payload(value), *info.mutable_type())) {
    *info.mutable_type() = write_type(graph.type(value));
  }
}

/// The oldest IR version that has both functions and this version of the standard operators.
std::int64_t ir_version_for(std::int64_t opset) {
  constexpr std::array first_opsets{19, 21, 23, 24, 25};
  return onnx::IR_VERSION_2021_7_30 +
         std::ranges::count_if(first_opsets, [&](int first) { return first <= opset; });
}

/// IR version 4 made an initializer that is also an input a mere default.
void unlist_weights(GraphProto& graph) {
  NameSet weights;
  for (const auto& weight : graph.initializer()) weights.insert(weight.name());
  google::protobuf::erase_if(*graph.mutable_input(),
                             [&](const auto& input) { return weights.contains(input.name()); });
}

class ModelWriter {
 public:
  ModelWriter(const ValueWriter& values, onnx::ModelProto& model)
      : values_(&values),
        model_(&model),
        imports_(*model.mutable_opset_import()),
        notes_(Notes::take_from(model)) {
    for (const auto& function : model.functions()) function_names_.add(function.name());
  }

  void write(const Graph& graph, bool was_read) {
    untouched_ =
        !notes_.fingerprint.empty() && notes_.fingerprint == std::to_string(fingerprint(graph));
    reserve_called_names(graph);
    GraphProto& top = *model_->mutable_graph();
    const Repeated<onnx::ValueInfoProto> stated = top.output();
    write_graph(graph, top, {.outputs = names_in(stated)}, imports_);
    if (!was_read) {
      model_->set_producer_name("dagcut");
      imports_.add("", default_opset);
      least_ir_version_ = ir_version_for(imports_.version(""));
    }
    if (model_->ir_version() >= least_ir_version_) return;
    if (model_->ir_version() < onnx::IR_VERSION_2019_1_22) {
      for_each_graph(top, unlist_weights);
      for (auto& function : *model_->mutable_functions()) {
        for_each_node(*function.mutable_node(),
                      [](NodeProto& node) { for_each_body(node, unlist_weights); });
      }
    }
    model_->set_ir_version(least_ir_version_);
  }

 private:
  /// For standard operators in a graph that states no version of them.
  static constexpr std::int64_t default_opset = 21;

  /// One graph or function being written.
  struct Scope {
    const Graph& graph;
    ScopeNames& names;
    Repeated<NodeProto>& nodes;
    Imports& imports;
  };

  void need_ir_version(std::int64_t version) {
    least_ir_version_ = std::max(least_ir_version_, version);
  }

  void import_domain_of(const Operator& op, Imports& imports) {
    const std::string domain(plain_domain(op.domain));
    const std::int64_t imported = imports.version(domain);
    if (imported == 0) {
      std::int64_t version = op.version != 0 ? op.version : imports_.version(domain);
      // Before IR version 3 a model imported nothing, and had the first operators.
      const bool implied = model_->has_ir_version() && domain.empty();
      const bool unimported = version == 0 && notes_.unimported.contains(domain);
      if (version == 0 && (implied || unimported) && &imports == &imports_) return;
      if (version == 0 && domain.empty()) version = implied ? 1 : default_opset;
      if (version == 0) version = latest_version(domain);
      imports.add(domain, version);
      if (!unimported) imports_.add(domain, version);
    } else if (op.version != 0 && !is_fused_domain(domain) &&
               !is_unchanged(domain, op.name, op.version, imported)) {
      throw Error(fmt::format("operator {} needs version {} of domain {}, but the model has {}",
                              in_quotes(op.name), op.version, in_quotes(domain), imported),
                  "convert the model with onnx.version_converter first");
    }
  }

  // Graphs

  void write_graph(const Graph& graph, GraphProto& proto, ScopeNames::Setting setting,
                   Imports& imports) {
    const auto declared = names_in(proto.value_info());
    setting.declared = declared;
    ScopeNames names(graph, setting);
    const Scope scope{graph, names, *proto.mutable_node(), imports};
    if (!graph.name().empty()) proto.set_name(graph.name());
    if (graph.name().empty() && !was_a_graph(graph)) proto.set_name("graph");
    write_inputs_and_weights(scope, proto);
    write_nodes(scope);
    for (const auto [i, value] : std::views::enumerate(graph.outputs())) {
      if (i >= proto.output_size()) {
        declare(graph, value, names[value], *proto.add_output());
      } else if (i >= std::ssize(setting.outputs)) {
        proto.mutable_output(static_cast<int>(i))->set_name(names[value]);
      } else if (setting.outputs[i] != names[value]) {
        add_identity(scope, value, setting.outputs[i]);
      }
    }
    for (auto& value : *proto.mutable_value_info()) {
      const std::string name(names.declared_name(value.name()));
      if (name != value.name()) value.set_name(name);
    }
  }

  static bool was_a_graph(const Graph& graph) {
    return graph.payload().starts_with(static_cast<char>(Payload::model)) ||
           graph.payload().starts_with(static_cast<char>(Payload::graph));
  }

  void write_inputs_and_weights(const Scope& scope, GraphProto& proto) {
    const Graph& graph = scope.graph;
    // A graph that was cut from a model has its weights as inputs.
    const auto is_bound_weight = [&](ValueId value) {
      return graph.origin(value) == Origin::input && graph.is_constant(value) &&
             graph.tensor(value) != nullptr;
    };
    NameSet weights;
    for (const ValueId value : graph.values()) {
      if (graph.origin(value) != Origin::weight && !is_bound_weight(value)) continue;
      write_weight(graph, value, scope.names[value], proto);
      if (graph.payload(value) == initializer_mark) weights.insert(scope.names[value]);
    }

    // The stated inputs are the graph's own in order, and among them weights before IR version 4.
    std::span<const ValueId> inputs = graph.inputs();
    Repeated<onnx::ValueInfoProto> listed;
    for (auto& stated : *proto.mutable_input()) {
      if (!inputs.empty() && stated.name() == graph.name(inputs.front())) {
        *listed.Add() = stated;
        listed.rbegin()->set_name(scope.names[inputs.front()]);
        inputs = inputs.subspan(1);
      } else if (weights.contains(stated.name())) {
        *listed.Add() = stated;
      }
    }
    for (const ValueId value : inputs) {
      if (!is_bound_weight(value)) declare(graph, value, scope.names[value], *listed.Add());
    }
    *proto.mutable_input() = std::move(listed);
  }

  void write_weight(const Graph& graph, ValueId value, std::string_view name, GraphProto& proto) {
    const Tensor* tensor = graph.tensor(value);
    if (tensor == nullptr) {
      throw Error(fmt::format("weight {} has no contents", in_quotes(name)),
                  "save the graph as .dagcut, which needs none");
    }
    if (graph.payload(value) != initializer_mark) need_ir_version(onnx::IR_VERSION_2019_1_22);
    if (ValueWriter::is_sparse(*tensor)) {
      unpack(Payload::sparse_tensor, tensor->payload(), *proto.add_sparse_initializer());
      proto.mutable_sparse_initializer()->rbegin()->mutable_values()->set_name(name);
    } else {
      values_->write(*tensor, *proto.add_initializer());
      proto.mutable_initializer()->rbegin()->set_name(name);
    }
  }

  /// A call whose function is missing from the model must not come to mean a new one.
  void reserve_called_names(const Graph& graph) {
    for (const Operator& op : graph.tables().operators) {
      if (is_fused_domain(op.domain) && op.name != "Subgraph") function_names_.add(op.name);
    }
    for (const Body& body : graph.data().bodies) reserve_called_names(body.graph);
    for (const auto& regions : graph.data().regions) {
      if (searched_.insert(regions.get()).second) reserve_called_names(regions->source);
    }
  }

  void add_identity(const Scope& scope, ValueId value, std::string_view name) {
    import_domain_of({.name = "Identity"}, scope.imports);
    NodeProto& node = *scope.nodes.Add();
    node.set_op_type("Identity");
    node.add_input(scope.names[value]);
    node.add_output(name);
  }

  // Nodes

  void write_nodes(const Scope& scope) {
    const Graph& graph = scope.graph;
    if (!graph.order_edges().empty()) {
      throw Error("ONNX cannot express control dependencies", "save the graph as .dagcut");
    }
    boost::unordered_flat_set<OpId> imported;
    scope.nodes.Reserve(static_cast<int>(graph.node_count()));
    // An overridden constant must come before the one that counts.
    Array<NodeId> order(std::from_range, graph.nodes());
    std::ranges::stable_partition(order, [&](NodeId node) {
      return graph.traits(node).constant && graph.outputs(node).size() == 1 &&
             graph.payload(graph.outputs(node).front()) == overridden_mark;
    });
    for (const NodeId node : order) {
      interruption_point();
      const Operator& op = graph.op(node);
      if (imported.insert(graph.op_id(node)).second) import_domain_of(op, scope.imports);
      NodeProto& proto = *scope.nodes.Add();
      unpack(Payload::node, graph.payload(node), proto);
      for (const ValueId value : graph.inputs(node)) proto.add_input(scope.names[value]);
      for (const ValueId value : graph.outputs(node)) proto.add_output(scope.names[value]);
      if (!scope.names[node].empty()) proto.set_name(scope.names[node]);
      // In a function, ONNX Runtime knows the standard domain only by its empty name.
      const bool in_function = &scope.imports != &imports_;
      const std::string_view stated = proto.domain();
      if ((in_function ? stated : plain_domain(stated)) != op.domain) proto.set_domain(op.domain);
      if (!op.overload.empty()) proto.set_overload(op.overload);
      write_attributes(graph.attributes(node), *values_, proto);
      if (in_function && needs_stated_defaults(op)) {
        for (const auto& [name, value] : op.defaults) {
          if (graph.attributes(node).has(name)) continue;
          proto.add_attribute()->set_name(name);
          values_->write(value, *proto.mutable_attribute()->rbegin());
        }
      }
      if (graph.traits(node).has_bodies) write_bodies(scope, node, proto);
      if (graph.traits(node).fused) {
        write_function(graph.fused_body(node), proto);
      } else {
        proto.set_op_type(op.name);
      }
    }
  }

  void write_bodies(const Scope& scope, NodeId node, NodeProto& proto) {
    NameMap<std::vector<GraphProto*>> places;
    for (auto& attribute : std::views::reverse(*proto.mutable_attribute())) {
      std::vector<GraphProto*> own;
      for_each_body(attribute, [&](GraphProto& body) { own.push_back(&body); });
      places[attribute.name()].append_range(std::views::reverse(own));
    }
    auto captured = scope.graph.operands(node).subspan(scope.graph.inputs(node).size());
    for (const Body& body : scope.graph.bodies(node)) {
      auto& free = places[body.label];
      if (free.empty()) {
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(body.label);
        attribute.set_type(onnx::AttributeProto::GRAPH);
        free.push_back(attribute.mutable_g());
      }
      unpack(Payload::graph, body.graph.payload(), *free.back());
      write_graph(body.graph, *free.back(),
                  {.outer = &scope.names,
                   .owner = node,
                   .avoids_later_names = !untouched_ && scope.graph.traits(node).open_bodies,
                   .captured = captured},
                  scope.imports);
      free.pop_back();
      captured = captured.subspan(body.graph.captures().size());
    }
  }

  /// Adds a function that does what `body` does, and makes `call` call it.
  void write_function(const Graph& body, NodeProto& call) {
    if (std::cmp_greater_equal(model_->functions_size(), limits::onnx_functions)) {
      throw Error(fmt::format("the model would have more than {} functions, which ONNX forbids",
                              with_commas(limits::onnx_functions)),
                  "make fewer subgraphs with --grouping fewest, --min-nodes or --max-subgraphs, "
                  "or save the graph as .dagcut");
    }
    need_ir_version(onnx::IR_VERSION_2021_7_30);
    onnx::FunctionProto& function = *model_->add_functions();
    if (!unpack(Payload::function, body.payload(), function)) function.set_name(call.name());
    function.set_name(function_names_.make(function.name().empty() ? "Subgraph" : function.name()));
    function.set_domain(call.domain());
    call.set_op_type(function.name());
    std::set<std::string> known(std::from_range, function.attribute());
    for (const auto& fallback : function.attribute_proto()) known.insert(fallback.name());
    for (const auto& attribute : call.attribute()) {
      if (!known.contains(attribute.name())) function.add_attribute(attribute.name());
    }

    const std::vector<std::string> stated(std::from_range, function.input());
    const std::vector<std::string_view> inputs(std::from_range, stated);
    function.clear_input();
    ScopeNames names(body, {.inputs = inputs, .declared = names_in(function.value_info())});
    Imports imports(*function.mutable_opset_import());
    const Scope scope{body, names, *function.mutable_node(), imports};
    for (const ValueId value : body.inputs()) function.add_input(names[value]);
    // The outputs are named first, so that bodies avoid their names.
    boost::unordered_flat_set<ValueId> given;
    for (const ValueId value : body.outputs()) {
      // A function can neither pass an input on nor list a value twice.
      const bool direct = body.producer(value) && given.insert(value).second;
      function.add_output(direct ? names[value] : names.make(names[value]));
    }
    write_weights_as_constants(scope);
    write_nodes(scope);
    for (const auto& [value, name] : std::views::zip(body.outputs(), function.output())) {
      if (name != names[value]) add_identity(scope, value, name);
    }
  }

  /// A function has no initializers.
  void write_weights_as_constants(const Scope& scope) {
    for (const ValueId value : scope.graph.values()) {
      const Tensor* tensor = scope.graph.tensor(value);
      if (scope.graph.origin(value) != Origin::weight || tensor == nullptr) continue;
      import_domain_of({.name = "Constant"}, scope.imports);
      NodeProto& node = *scope.nodes.Add();
      node.set_op_type("Constant");
      node.add_output(scope.names[value]);
      write_attributes({{ValueWriter::is_sparse(*tensor) ? "sparse_value" : "value", *tensor}},
                       *values_, node);
    }
  }

  const ValueWriter* values_;
  onnx::ModelProto* model_;
  Imports imports_;
  Notes notes_;
  /// Whether the graph is as its file had it. Only then may bodies reuse later names.
  bool untouched_ = false;
  UniqueNames function_names_;
  boost::unordered_flat_set<const Regions*> searched_;
  std::int64_t least_ir_version_ = 0;
};

}  // namespace

void write_model(const Graph& graph, const ValueWriter& values, onnx::ModelProto& model) {
  if (!graph.format().empty() && graph.format() != "onnx") {
    throw Error(fmt::format("a graph of format {} is not an ONNX model", in_quotes(graph.format())),
                "save it in its own format, or as .dagcut");
  }
  if (!graph.captures().empty()) throw Error("a body that captures values is not a model");
  const bool was_read = values.stubs->unpack_model(graph, model);
  const bool is_part = was_read && !model.has_graph();
  ModelWriter(values, model).write(graph, was_read);
  if (is_part) Functions(model, *values.stubs).drop_uncalled();
}

}  // namespace dagcut::onnx_io
