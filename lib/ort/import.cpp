#include "ort/import.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "dagcut/support/text.hpp"

#include "formats/onnx/reader.hpp"
#include "formats/onnx/values.hpp"
#include "ort/context_node.hpp"

// The graph goes through the ONNX reader, which knows the operators' defaults and traits, and
// infers more shapes than ONNX Runtime does.

namespace dagcut::ort {
namespace {

/// No rule for types applies in it.
constexpr std::string_view withheld_domain = "onnxruntime.withheld";

Type type_of(Ort::ConstValueInfo value) {
  const OrtTypeInfo* known = nullptr;
  // It fails for a value of unknown type.
  if (!Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(value, &known)).IsOK()) return {};
  const Ort::ConstTypeInfo info(known);
  if (known == nullptr || info.GetONNXType() != ONNX_TYPE_TENSOR) return {};
  const auto tensor = info.GetTensorTypeAndShapeInfo();
  Type type{.kind = TypeKind::tensor, .element = static_cast<ElementType>(tensor.GetElementType())};
  if (!tensor.HasShape()) return type;
  Shape& shape = type.shape.emplace();
  for (const auto [size, symbol] :
       std::views::zip(tensor.GetShape(), tensor.GetSymbolicDimensions())) {
    shape.push_back(size >= 0 ? Dim{.size = size} : Dim{.symbol = symbol == nullptr ? "" : symbol});
  }
  return type;
}

/// Nothing unless it is a dense tensor of numbers.
std::optional<Tensor> copy_of(Ort::ConstValue value) {
  if (value == nullptr || !value.IsTensor()) return std::nullopt;
  const auto info = value.GetTensorTypeAndShapeInfo();
  const auto element = static_cast<ElementType>(info.GetElementType());
  if (!bit_width(element)) return std::nullopt;
  const std::string_view bytes(static_cast<const char*>(value.GetTensorRawData()),
                               value.GetTensorSizeInBytes());
  return Tensor(Type::tensor(element, info.GetShape()), std::string(bytes));
}

template <class Read, class Held = Read>
AttributeValue one_of(Ort::ConstOpAttr attribute) {
  Read value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return Held{std::move(value)};
}

template <class Read, class Held = Read>
AttributeValue list_of(Ort::ConstOpAttr attribute) {
  std::vector<Read> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return std::vector<Held>(std::from_range, values);
}

std::optional<AttributeValue> value_of(Ort::ConstOpAttr attribute) {
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  // It fails for the kinds that the interface cannot express.
  if (!Ort::Status(Ort::GetApi().OpAttr_GetType(attribute, &type)).IsOK()) return std::nullopt;
  switch (type) {
    case ORT_OP_ATTR_INT:
      return one_of<std::int64_t>(attribute);
    case ORT_OP_ATTR_INTS:
      return list_of<std::int64_t>(attribute);
    case ORT_OP_ATTR_FLOAT:
      return one_of<float, double>(attribute);
    case ORT_OP_ATTR_FLOATS:
      return list_of<float, double>(attribute);
    case ORT_OP_ATTR_STRING:
      return one_of<std::string>(attribute);
    case ORT_OP_ATTR_STRINGS:
      return list_of<std::string>(attribute);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value tensor;
      if (!attribute.GetTensorAttributeAsOrtValue(tensor).IsOK()) return std::nullopt;
      return copy_of(tensor.GetConst());
    }
    default:
      return std::nullopt;
  }
}

class Importer {
 public:
  ImportedGraph run(Ort::ConstGraph graph, const std::vector<TypeRule>& rules) && {
    model_.set_ir_version(onnx::IR_VERSION);
    for (const auto& [domain, version] : graph.GetOperatorSets()) {
      onnx_io::add_import(*model_.mutable_opset_import(), domain, version);
    }
    const auto nodes = graph.GetNodes();
    for (const auto& node : nodes) {
      for (const auto& output : node.GetOutputs()) add_result(output);
    }
    for (const auto& node : nodes) add_node(node);
    result_.graph = onnx_io::read_model(model_, stubs_, ".", {.type_rules = rules});
    return std::move(result_);
  }

 private:
  static void declare(Ort::ConstValueInfo value, onnx::ValueInfoProto& info) {
    info.set_name(value.GetName());
    *info.mutable_type() = onnx_io::write_type(type_of(value));
  }

  void add_result(Ort::ConstValueInfo value) {
    if (value == nullptr) return;
    defined_.insert(value.GetName());
    declare(value, value.IsGraphOutput() ? *proto_->add_output() : *proto_->add_value_info());
  }

  /// What a body reads from the graph around it counts as an input too.
  void add_operand(Ort::ConstValueInfo value, onnx::NodeProto& node) {
    const std::string name = value == nullptr ? "" : value.GetName();
    node.add_input(name);
    if (value == nullptr || !defined_.insert(name).second) return;
    Ort::ConstValue contents{nullptr};
    if (value.IsConstantInitializer()) Ort::ThrowOnError(value.GetInitializer(contents));
    if (const auto tensor = copy_of(contents)) {
      onnx::TensorProto& weight = *proto_->add_initializer();
      values_.write(*tensor, weight);
      weight.set_name(name);
    } else {
      declare(value, *proto_->add_input());
    }
  }

  /// Returns why the node is withheld, if it is.
  std::optional<std::string> add_attributes(Ort::ConstNode node, onnx::NodeProto& proto) const {
    if (const char* provider = provider_of(node)) return "it belongs to " + printable(provider);
    if (is_context_node(node)) return "it was compiled ahead of time";
    if (!node.GetSubgraphs().empty()) return "ONNX Runtime runs control flow";
    for (const auto& attribute : node.GetAttributes()) {
      const auto value = value_of(attribute);
      if (!value)
        return "ONNX Runtime does not show its attribute " + in_quotes(attribute.GetName());
      onnx::AttributeProto& added = *proto.add_attribute();
      added.set_name(attribute.GetName());
      values_.write(*value, added);
    }
    return std::nullopt;
  }

  void add_node(Ort::ConstNode node) {
    const std::vector<std::string> outputs = names_of(node.GetOutputs());
    const auto key = std::ranges::find_if_not(outputs, &std::string::empty);
    onnx::NodeProto& proto = *proto_->add_node();
    proto.set_name(node.GetName());
    proto.set_op_type(node.GetOperatorType());
    proto.set_domain(node.GetDomain());
    proto.mutable_output()->Assign(outputs.begin(), outputs.end());
    const auto reason = add_attributes(node, proto);
    if (key != outputs.end()) result_.nodes.emplace(*key, node);
    if (!reason) {
      for (const auto& input : node.GetInputs()) add_operand(input, proto);
      return;
    }
    if (key != outputs.end()) result_.withheld.emplace(*key, *reason);
    proto.set_domain(withheld_domain);
    for (const auto& operands : {node.GetInputs(), node.GetImplicitInputs()}) {
      for (const auto& value : operands) {
        if (value != nullptr && !value.IsConstantInitializer()) add_operand(value, proto);
      }
    }
  }

  onnx::ModelProto model_;
  onnx::GraphProto* proto_ = model_.mutable_graph();
  onnx_io::Stubs stubs_;
  onnx_io::ValueWriter values_{.stubs = &stubs_};
  std::set<std::string> defined_;
  ImportedGraph result_;
};

}  // namespace

ImportedGraph import_graph(Ort::ConstGraph graph, const std::vector<TypeRule>& rules) {
  return Importer().run(graph, rules);
}

std::string_view key_of(const Graph& graph, NodeId node) {
  for (const ValueId value : graph.outputs(node)) {
    if (graph.origin(value) != Origin::omitted) return graph.name(value);
  }
  return {};
}

const char* provider_of(Ort::ConstNode node) {
  const char* name = nullptr;
  Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(node, &name));
  return name == nullptr || *name == '\0' ? nullptr : name;
}

}  // namespace dagcut::ort
