#include "formats/onnx/reader.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/graph/held_weights.hpp"
#include "dagcut/support/interruption.hpp"
#include "dagcut/support/text.hpp"

#include "formats/onnx/functions.hpp"
#include "formats/onnx/inference.hpp"
#include "formats/onnx/input_shapes.hpp"
#include "formats/onnx/names.hpp"
#include "formats/onnx/node_fields.hpp"
#include "formats/onnx/notes.hpp"
#include "formats/onnx/prune.hpp"
#include "formats/onnx/slots.hpp"
#include "formats/onnx/values.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::GraphProto;
using onnx::NodeProto;

/// What the scopes of one model share.
struct Model {
  ValueReader values;
  Functions functions;
  Inference inference;
  /// Before IR version 4 every initializer had to be listed as an input, and was constant still.
  bool lists_all_weights;
  /// Whether results are to be folded, which takes sizes that are certain.
  bool folds = false;
  /// Set if the preparation changes sizes, so that declarations must follow.
  std::optional<SymbolSizes> resized{};
  /// Whether a node was folded or inlined.
  bool changed = false;
  Notes notes{};
  NodeFields nodes{values};
  std::optional<std::string> overridden_constant{};
};

/// Reads the top graph, one body, or the function of one call.
class ScopeReader {
 public:
  struct Setting {
    const Opsets* opsets = nullptr;
    bool folds = false;
    Depth depth{};
    /// Set for a body.
    ScopeReader* outer = nullptr;
    /// For a function: the type that the caller declares for one of its values, or null.
    std::function<onnx::TypeProto*(std::string_view)> declared_by_caller{};
  };

  struct Result {
    Graph graph{};
    FactsList outputs{};
    /// The outer value of each capture.
    std::vector<ValueId> captured{};
  };

  ScopeReader(Model& model, Setting setting) : model_(&model), setting_(std::move(setting)) {
    builder_.set_format("onnx");
  }

  /// `given` is what the owner of a body knows of its inputs. `pack_rest` makes the payload, once
  /// the nodes and weights have been taken out of `graph`.
  Result read(GraphProto& graph, const FactsList& given,
              const std::function<std::string(const Graph&)>& pack_rest) && {
    add_inputs_and_weights(graph, given);
    slots_.declare(*graph.mutable_input());
    add_nodes(*graph.mutable_node(), {graph.mutable_value_info(), graph.mutable_output()});
    for (const auto& output : graph.output()) add_output(output.name());
    graph.clear_node();
    graph.clear_initializer();
    graph.clear_sparse_initializer();
    return finish(graph.name(), pack_rest(builder_.graph()));
  }

  Result read(onnx::FunctionProto& function, const Graph& caller, std::span<const ValueId> operands,
              const FactsList& given) && {
    for (const auto& [i, name] : std::views::enumerate(function.input())) {
      const bool passed = i < std::ssize(operands) && operands[i] != omitted;
      slots_.define(
          name,
          passed ? Slot{builder_.add_bound(Origin::input, caller, operands[i]), given[i]} : Slot{});
    }
    add_nodes(*function.mutable_node(), {function.mutable_value_info()});
    for (const std::string& output : function.output()) add_output(output);
    function.clear_node();
    function.clear_output();
    for (auto& fallback : *function.mutable_attribute_proto()) model_->values.embed(fallback);
    return finish(function.name(), pack(Payload::function, function));
  }

 private:
  // Values

  ValueId value_of(SlotId id) {
    if (id == none<SlotId>) return omitted;
    Slot& slot = slots_[id];
    if (slot.value != omitted || slot.outer == none<SlotId>) return slot.value;
    const ValueId outer = setting_.outer->value_of(slot.outer);
    if (outer == omitted) return omitted;
    result_.captured.push_back(outer);
    slot.value = builder_.add_bound(Origin::capture, setting_.outer->builder_.graph(), outer);
    return slot.value;
  }

  ValueSpec spec_of(std::string_view name, const Facts* facts) {
    const auto [entry, added] = types_.try_emplace(facts);
    auto& [type, payload] = entry->second;
    if (added) {
      type = builder_.intern(facts->type);
      const bool described = facts->type.is_tensor() || facts->type.kind == TypeKind::unknown;
      if (!described) payload = pack(Payload::type, facts->proto);
    }
    return {.name = name, .type = type, .payload = payload, .omitted = name.empty()};
  }

  /// A declared size may be that of a loop's first round, or of the input that an exporter traced.
  /// So when folding it counts only if it is `binding`: when nothing else could tell.
  const Facts* refine(const Facts* inferred, const onnx::TypeProto& declared, bool binding) {
    if (binding || !model_->folds) return model_->inference.refine(inferred, declared);
    return model_->inference.refine(inferred, without_sizes(declared));
  }

  void add_weight(const std::string& name, const Tensor& tensor) {
    slots_.define(name, {builder_.add_weight({.name = name,
                                              .type = builder_.intern(tensor.type()),
                                              .payload = initializer_mark,
                                              .tensor = &tensor}),
                         model_->inference.facts_of(tensor)});
  }

  void add_inputs_and_weights(const GraphProto& graph, const FactsList& given) {
    Inference& inference = model_->inference;
    for (const auto& weight : graph.initializer()) {
      add_weight(weight.name(), model_->values.read(weight));
    }
    for (const auto& weight : graph.sparse_initializer()) {
      add_weight(weight.values().name(), model_->values.read(weight));
    }
    for (const auto& [i, input] : std::views::enumerate(graph.input())) {
      Slot* weight = slots_.find_here(input.name());
      if (weight == nullptr || !builder_.graph().is_constant(weight->value)) {
        const Facts* facts = refine(i < std::ssize(given) ? given[i] : inference.unknown(),
                                    input.type(), setting_.outer == nullptr);
        slots_.define(input.name(), {builder_.add_input(spec_of(input.name(), facts)), facts});
      } else if (!model_->lists_all_weights) {
        builder_.make_overridable(weight->value);
        // A caller may pass any such value.
        weight->facts = refine(inference.unknown(), input.type(), setting_.outer == nullptr);
      }
    }
  }

  void add_output(const std::string& name) {
    const SlotId id = slots_.find(name);
    if (value_of(id) == omitted) throw slots_.never_produced("the graph has the output", name);
    builder_.add_output(slots_[id].value);
    result_.outputs.push_back(slots_[id].facts);
  }

  Result finish(const std::string& name, std::string payload) {
    builder_.set_name(name);
    builder_.set_payload(std::move(payload));
    result_.graph = std::move(builder_).finish();
    if (abandoned_.empty()) return std::move(result_);
    const Pruned pruned = prune(result_.graph, abandoned_);
    result_.graph = pruned.graph;
    const std::vector<ValueId> captured = std::exchange(result_.captured, {});
    for (const auto [value, stays] : std::views::zip(captured, pruned.is_still_captured)) {
      (stays ? result_.captured : setting_.outer->abandoned_).push_back(value);
    }
    return std::move(result_);
  }

  // Nodes

  void add_nodes(Repeated<NodeProto>& nodes,
                 std::initializer_list<Repeated<onnx::ValueInfoProto>*> declarations) {
    const Wiring wiring = slots_.wire(nodes);
    if (setting_.declared_by_caller) inherit_declarations(nodes, wiring);
    for (auto* values : declarations) slots_.declare(*values);
    if (!model_->overridden_constant) model_->overridden_constant = wiring.overridden_constant;
    builder_.reserve(nodes.size(), slots_.size(), wiring.inputs.items.size());
    for (const NodeId node : wiring.order) {
      add_node(nodes[static_cast<int>(node)], wiring.inputs[node], wiring.outputs[node]);
    }
    if (!model_->resized) return;
    for (const auto& [id, declared] : slots_.declarations()) {
      const Facts* facts = slots_[id].facts;
      if (facts != nullptr) reconcile(*declared, facts->proto, *model_->resized);
    }
  }

  void inherit_declarations(const Repeated<NodeProto>& nodes, const Wiring& wiring) {
    for (const NodeId node : wiring.order) {
      for (const auto& [id, name] :
           std::views::zip(wiring.outputs[node], nodes[static_cast<int>(node)].output())) {
        onnx::TypeProto* type = id == none<SlotId> ? nullptr : setting_.declared_by_caller(name);
        if (type != nullptr) slots_.declare(id, *type);
      }
    }
  }

  std::pair<const OperatorInfo*, OpId> operator_of(std::string_view domain, std::string_view name,
                                                   std::string_view overload = {}) {
    const auto [entry, added] = operators_.try_emplace({domain, name, overload});
    if (added) {
      const OperatorInfo& info =
          model_->inference.info_of(domain, name, version_of(*setting_.opsets, domain), overload);
      entry->second = {&info, builder_.intern(info.op)};
      if (info.op.version == 0 && !info.op.domain.empty() && !is_fused_domain(domain)) {
        model_->notes.unimported.insert(info.op.domain);
      }
    }
    return entry->second;
  }

  AttributesId id_of(const Attributes& attributes) {
    const auto [entry, added] = attributes_.try_emplace(&attributes);
    if (added) entry->second = builder_.intern(attributes);
    return entry->second;
  }

  /// The node being added. One is reused, for its buffers.
  struct Draft {
    NodeSpec spec{};
    FactsList inputs{};
    FactsList results{};
    std::vector<ValueId> operands{};
    std::vector<ValueSpec> outputs{};
    std::vector<Body> bodies{};
    std::optional<Tensor> constant{};
    std::optional<Graph> fused{};
  };

  void add_node(NodeProto& node, std::span<const SlotId> inputs, std::span<const SlotId> outputs) {
    interruption_point();
    const NodeAttributes& attributes = model_->nodes.attributes_of(node);
    Draft& draft = draft_;
    draft.spec = {
        .name = node.name(), .attributes = id_of(attributes.values), .traits = traits_of(node)};
    draft.inputs.clear();
    draft.operands.clear();
    draft.outputs.clear();
    draft.bodies.clear();
    draft.fused.reset();
    draft.constant = draft.spec.traits.constant ? constant_value(attributes.values) : std::nullopt;
    for (const SlotId id : inputs) {
      draft.inputs.push_back(id == none<SlotId> ? nullptr : slots_[id].facts);
      draft.operands.push_back(value_of(id));
    }
    const bool opaque = !infer(node, attributes.values, outputs);

    draft.results.resize(outputs.size(), model_->inference.unknown());
    for (auto [id, name, facts] : std::views::zip(outputs, node.output(), draft.results)) {
      if (id != none<SlotId> && slots_[id].declared != nullptr) {
        facts = refine(facts, *slots_[id].declared, opaque);
      }
      draft.outputs.push_back(spec_of(name, facts));
      if (id == none<SlotId> && !name.empty()) draft.outputs.back().payload = overridden_mark;
    }
    const bool folded = setting_.folds && fold();
    if (draft.constant && !outputs.empty()) draft.outputs[0].tensor = &*draft.constant;
    const std::string payload = folded ? "" : model_->nodes.rest_of(node, attributes);
    draft.spec.payload = payload;
    draft.spec.operands = draft.operands;
    draft.spec.outputs = draft.outputs;
    draft.spec.bodies = draft.bodies;
    const NodeId added = draft.fused ? builder_.add_fused_node(draft.spec, *draft.fused)
                                     : builder_.add_node(draft.spec);
    for (const auto [id, value, facts] :
         std::views::zip(outputs, builder_.graph().outputs(added), draft.results)) {
      if (id != none<SlotId>) slots_[id] = {value, facts};
    }
  }

  /// Gives the draft its operator, results and bodies. Returns whether the operator has a
  /// definition: a schema or a function.
  bool infer(NodeProto& node, const Attributes& attributes, std::span<const SlotId> outputs) {
    const bool calls = model_->functions.is_call(node);
    const bool has_bodies = std::ranges::any_of(node.attribute(), holds_bodies);
    const bool fused = calls && !has_bodies && is_fused_domain(node.domain());
    const auto [info, op] = fused ? operator_of(node.domain(), "Subgraph")
                                  : operator_of(node.domain(), node.op_type(), node.overload());
    draft_.spec.op = op;
    const Inference::Question question{node, *info, attributes, draft_.inputs};
    if (has_bodies) {
      if (calls) (void)model_->functions.instantiate(node, true);
      read_bodies(node, question);
    } else if (calls) {
      read_call(node, fused, outputs);
    } else if (draft_.constant) {
      draft_.results = {model_->inference.facts_of(*draft_.constant)};
    } else {
      draft_.results = model_->inference.infer(question);
    }
    return calls || info->schema != nullptr;
  }

  /// The function of a call that stays is read too, for its types, traits and weights.
  void read_call(const NodeProto& call, bool fused, std::span<const SlotId> outputs) {
    onnx::FunctionProto function = model_->functions.instantiate(call, !fused);
    Opsets opsets = opsets_of(function.opset_import());
    NameMap<onnx::TypeProto*> results;
    for (const auto& [name, id] : std::views::zip(function.output(), outputs)) {
      if (id != none<SlotId>) results.emplace(name, slots_[id].declared);
    }
    // The values that moved into a fused node left their declarations behind.
    const auto declared = [&](std::string_view name) -> onnx::TypeProto* {
      if (const auto result = results.find(name); result != results.end()) return result->second;
      if (!fused) return nullptr;
      onnx::TypeProto* stray = slots_.stray_declaration(name);
      return stray == nullptr && setting_.declared_by_caller ? setting_.declared_by_caller(name)
                                                             : stray;
    };
    Result body = ScopeReader(*model_, {.opsets = &opsets,
                                        .depth = setting_.depth.in_call(),
                                        .declared_by_caller = declared})
                      .read(function, builder_.graph(), draft_.operands, draft_.inputs);
    draft_.results = std::move(body.outputs);
    draft_.spec.traits.random =
        std::ranges::any_of(body.graph.data().traits, [](Traits inner) { return inner.random; });
    draft_.spec.traits.offloaded = fused;
    if (fused) {
      draft_.fused = std::move(body.graph);
    } else if (const std::uint64_t bytes = held_weight_bytes(body.graph); bytes > 0) {
      Operator op = builder_.graph().tables().operators[draft_.spec.op];
      op.defaults.set(held_weights_attribute, static_cast<std::int64_t>(bytes));
      draft_.spec.op = builder_.intern(op);
    }
  }

  /// The operator's rule says what each body's inputs are, so a body is read when it is asked for.
  void read_bodies(NodeProto& node, Inference::Question question) {
    std::map<const GraphProto*, Result> results;
    const auto read_once = [&](GraphProto& body, const FactsList& given) -> const Result& {
      if (!results.contains(&body)) {
        const Setting inner{.opsets = setting_.opsets,
                            .folds = setting_.folds && draft_.spec.traits.open_bodies,
                            .depth = setting_.depth.in_body(),
                            .outer = this};
        results[&body] = ScopeReader(*model_, inner).read(body, given, [&](const Graph& /*read*/) {
          return pack(Payload::graph, body);
        });
      }
      return results[&body];
    };
    question.read_body = [&](const std::string& name, const FactsList& given) {
      auto& attribute = *std::ranges::find(*node.mutable_attribute(), name,
                                           [](const auto& one) { return one.name(); });
      return read_once(*attribute.mutable_g(), given).outputs;
    };
    draft_.results = model_->inference.infer(question);
    for (auto& attribute : *node.mutable_attribute()) {
      for_each_body(attribute, [&](GraphProto& body) {
        const Result& result = read_once(body, {});
        draft_.bodies.emplace_back(attribute.name(), result.graph);
        draft_.operands.append_range(result.captured);
      });
    }
  }

  /// Turns the draft into a Constant if its one result is certain.
  bool fold() {
    Draft& draft = draft_;
    if (draft.spec.traits.constant || draft.fused || draft.results.size() != 1) return false;
    draft.constant = tensor_of(*draft.results[0]);
    if (!draft.constant) return false;
    model_->changed = true;
    abandoned_.append_range(draft.operands);
    draft.operands.clear();
    draft.spec.op = operator_of("", "Constant").second;
    draft.spec.attributes = builder_.intern(Attributes{{"value", *draft.constant}});
    draft.spec.traits = {.constant = true};
    return true;
  }

  Model* model_;
  Setting setting_;
  GraphBuilder builder_;
  Result result_;
  Draft draft_;
  Slots slots_{setting_.outer != nullptr ? &setting_.outer->slots_ : nullptr};
  /// The operands of folded nodes, and the values that bodies captured only for such nodes.
  std::vector<ValueId> abandoned_;

  // What has been interned in this scope's builder.
  boost::unordered_node_map<const Facts*, std::pair<TypeId, std::string>> types_;
  boost::unordered_flat_map<const Attributes*, AttributesId> attributes_;
  boost::unordered_flat_map<std::tuple<std::string_view, std::string_view, std::string_view>,
                            std::pair<const OperatorInfo*, OpId>>
      operators_;
};

/// What is left of a model once its graph has been read.
std::string rest_of(onnx::ModelProto& proto, const Stubs& stubs, Model& model, const Graph& graph) {
  model.functions.drop_replaced();
  NameSet domains;
  for (auto& function : *proto.mutable_functions()) {
    domains.insert(function.domain());
    for (auto& node : *function.mutable_node()) model.values.embed(node);
    for (auto& fallback : *function.mutable_attribute_proto()) model.values.embed(fallback);
  }
  for (auto& training : *proto.mutable_training_info()) {
    if (training.has_initialization()) model.values.embed(*training.mutable_initialization());
    if (training.has_algorithm()) model.values.embed(*training.mutable_algorithm());
  }
  // The writer imports the domains of the fused nodes that are left by then.
  google::protobuf::erase_if(*proto.mutable_opset_import(), [&](const auto& import) {
    return is_fused_domain(import.domain()) && !domains.contains(import.domain());
  });
  if (!model.changed && !graph.data().bodies.empty()) {
    model.notes.fingerprint = std::to_string(fingerprint(graph));
  }
  model.notes.attach_to(proto);
  return stubs.splice(proto).joined({static_cast<char>(Payload::model)});
}

bool can_fold(const Opsets& opsets, const ReadOptions& options) {
  constexpr std::int64_t first_with_integer_constants = 9;
  if (version_of(opsets, "") >= first_with_integer_constants) return true;
  if (options.warn) {
    options.warn(
        "shapes are not folded, as a Constant holds no integers before opset 9; "
        "convert the model with onnx.version_converter first");
  }
  return false;
}

}  // namespace

Graph read_model(onnx::ModelProto& proto, const Stubs& stubs, const std::filesystem::path& folder,
                 const ReadOptions& options) {
  const Preparation& wanted = options.preparation;
  SymbolSizes sizes = fix_input_shapes(proto, wanted);
  Model model{.values = ValueReader(stubs, folder, options),
              .functions = Functions(proto, stubs),
              .inference = Inference(options.type_rules),
              .lists_all_weights = proto.ir_version() < onnx::IR_VERSION_2019_1_22};
  model.changed = wanted.inline_functions && model.functions.inline_calls(options);
  const Opsets opsets = opsets_of(proto.opset_import());
  model.folds = wanted.fold_shapes && can_fold(opsets, options);
  if (model.folds || !wanted.dims.empty() || !wanted.shapes.empty())
    model.resized = std::move(sizes);
  const Graph graph =
      ScopeReader(model, {.opsets = &opsets, .folds = model.folds})
          .read(*proto.mutable_graph(), {},
                [&](const Graph& read) { return rest_of(proto, stubs, model, read); })
          .graph;
  if (model.overridden_constant && options.warn) {
    options.warn(fmt::format("several constants are named {}; as in ONNX Runtime, the last counts",
                             in_quotes(*model.overridden_constant)));
  }
  if (model.inference.failure() && options.warn) {
    options.warn("some types are unknown, as shape inference failed at " +
                 *model.inference.failure());
  }
  return graph;
}

}  // namespace dagcut::onnx_io
