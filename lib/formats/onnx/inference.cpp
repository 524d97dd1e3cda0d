#include "formats/onnx/inference.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include "dagcut/support/text.hpp"

#include "formats/onnx/node_fields.hpp"
#include "formats/onnx/preconditions.hpp"
#include "formats/onnx/values.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::TypeProto;

const onnx::OpSchema* schema_of(const std::string& domain, const std::string& op,
                                std::int64_t version) {
  const auto latest = std::clamp<std::int64_t>(version, 1, std::numeric_limits<int>::max());
  return onnx::OpSchemaRegistry::Schema(op, static_cast<int>(latest), domain);
}

/// Whether some rule might read it: as a shape, a list of splits, or a few scales.
bool is_worth_showing(const Tensor& tensor) {
  const ByteSize size = size_of(tensor.type());
  const std::uint64_t most = tensor.type().element == ElementType::int64 ? 32'768 : 64;
  return size.exact && size.bytes <= most && tensor.external() == nullptr &&
         tensor.type().storage == Storage::dense && tensor.bytes().size() == size.bytes;
}

onnx::TensorProto plain_proto(const Tensor& tensor) {
  onnx::TensorProto proto;
  ValueWriter{}.write(Tensor(tensor.type(), std::string(tensor.bytes())), proto);
  return proto;
}

/// What libonnx's rules see of one node.
class Context final : public onnx::InferenceContext, public onnx::GraphInferencer {
 public:
  Context(Inference& inference, const Inference::Question& question)
      : outputs(question.node.output_size()), inference_(&inference), question_(&question) {}

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto& all = question_->node.attribute();
    const auto found = std::ranges::find(all, name, [](const auto& one) { return one.name(); });
    return found == all.end() ? nullptr : &*found;
  }
  std::size_t getNumInputs() const override { return question_->inputs.size(); }
  std::size_t getNumOutputs() const override { return outputs.size(); }
  TypeProto* getOutputType(std::size_t index) override { return &outputs.at(index); }
  const TypeProto* getInputType(std::size_t index) const override {
    return input(index) == nullptr ? nullptr : &input(index)->proto;
  }
  const onnx::TensorProto* getInputData(std::size_t index) const override {
    return input(index) != nullptr && input(index)->data ? &*input(index)->data : nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(std::size_t index) const override {
    return input(index) != nullptr && input(index)->symbolic ? &*input(index)->symbolic : nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(std::size_t /*index*/) const override {
    return nullptr;
  }

  /// The rules use each inferencer before they ask for the next.
  GraphInferencer* getGraphAttributeInferencer(const std::string& attribute) override {
    const onnx::AttributeProto* body = getAttribute(attribute);
    if (body == nullptr || !body->has_g()) throw onnx::InferenceError("it lacks " + attribute);
    body_ = attribute;
    return this;
  }
  std::vector<const TypeProto*> doInferencing(
      const std::vector<const TypeProto*>& types,
      const std::vector<const onnx::TensorProto*>& /*first_values*/) override {
    FactsList inputs;
    for (const TypeProto* type : types) {
      inputs.push_back(type == nullptr ? inference_->unknown() : inference_->facts_of(*type));
    }
    std::vector<const TypeProto*> results;
    for (const Facts* facts : question_->read_body(body_, inputs)) results.push_back(&facts->proto);
    return results;
  }

  std::vector<TypeProto> outputs;

 private:
  [[nodiscard]] const Facts* input(std::size_t index) const {
    if (index >= getNumInputs()) throw onnx::InferenceError("it has too few inputs");
    return question_->inputs[index];
  }

  Inference* inference_;
  const Inference::Question* question_;
  std::string body_;
};

void run_schema(const Inference::Question& question, Context& context) {
  const onnx::OpSchema& schema = *question.info.schema;
  require_safe_for_rule(schema, context);
  if (schema.Name() == "Reshape" && schema.SinceVersion() >= 5) {
    // The older rules know not even the rank unless the shape is a constant.
    schema_of("", "Reshape", std::max(schema.SinceVersion(), 14))
        ->GetTypeAndShapeInferenceFunction()(context);
  } else if (schema.has_type_and_shape_inference_function()) {
    schema.GetTypeAndShapeInferenceFunction()(context);
  } else if (schema.HasFunction()) {
    std::vector<TypeProto> inputs;
    for (const Facts* input : question.inputs) {
      inputs.push_back(input == nullptr ? TypeProto{} : input->proto);
    }
    const auto& attributes = question.node.attribute();
    context.outputs = onnx::shape_inference::InferFunctionOutputTypes(
        *schema.GetFunction(), inputs, {attributes.begin(), attributes.end()});
  } else {
    schema.CheckInputOutputType(context);  // It fills in the element types.
  }
}

void run_rule(const Inference::Question& question, Context& context) {
  std::vector<Type> inputs;
  for (const Facts* input : question.inputs)
    inputs.push_back(input == nullptr ? Type{} : input->type);
  context.outputs.clear();
  try {
    for (const Type& type : question.info.rule->infer(inputs, question.attributes)) {
      context.outputs.push_back(write_type(type));
    }
  } catch (const Error& error) {
    throw onnx::InferenceError(error.what());
  }
}

/// Where the two disagree, the inferred type follows from the inputs, and the other may be stale.
void fill_gaps(TypeProto& type, const TypeProto& declared) {
  if (type.value_case() == TypeProto::VALUE_NOT_SET) type = declared;
  if (!type.has_tensor_type() || !declared.has_tensor_type()) return;
  auto& tensor = *type.mutable_tensor_type();
  const auto& stated = declared.tensor_type();
  if (tensor.elem_type() == onnx::TensorProto::UNDEFINED) tensor.set_elem_type(stated.elem_type());
  if (!stated.has_shape()) return;
  if (!tensor.has_shape()) *tensor.mutable_shape() = stated.shape();
  if (tensor.shape().dim_size() != stated.shape().dim_size()) return;
  for (int i = 0; i < stated.shape().dim_size(); ++i) {
    auto& dim = *tensor.mutable_shape()->mutable_dim(i);
    if (!dim.has_dim_value() && dim.dim_param().empty()) dim = stated.shape().dim(i);
  }
}

}  // namespace

std::vector<std::string> schema_names() {
  std::set<std::string> names;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
    names.insert(schema.Name());
    if (!schema.domain().empty()) names.insert(schema.domain() + '.' + schema.Name());
  }
  return {names.begin(), names.end()};
}

std::optional<std::vector<std::string>> schema_attributes(const Operator& op) {
  const onnx::OpSchema* schema = schema_of(op.domain, op.name, std::numeric_limits<int>::max());
  if (schema == nullptr) return std::nullopt;
  std::vector<std::string> names;
  while (schema != nullptr) {
    names.append_range(std::views::keys(schema->attributes()));
    const int version = schema->since_version();
    schema = version > 1 ? schema_of(op.domain, op.name, version - 1) : nullptr;
  }
  return names;
}

std::int64_t latest_version(const std::string& domain) {
  const auto& versions =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().LastReleaseVersionMap();
  const auto found = versions.find(domain);
  return found == versions.end() ? 1 : found->second;
}

bool is_unchanged(const std::string& domain, const std::string& op, std::int64_t a,
                  std::int64_t b) {
  if (a == b) return true;
  const onnx::OpSchema* schema = schema_of(domain, op, a);
  return schema != nullptr && schema == schema_of(domain, op, b);
}

Inference::Inference(std::span<const TypeRule> rules) : rules_(rules), unknown_(intern({})) {}

const OperatorInfo& Inference::info_of(std::string_view domain, std::string_view op,
                                       std::int64_t version, std::string_view overload) {
  const Operator wanted{.name = std::string(op),
                        .domain = std::string(plain_domain(domain)),
                        .version = version,
                        .overload = std::string(overload)};
  const auto [entry, added] =
      infos_.try_emplace({wanted.domain, wanted.name, version, wanted.overload}, wanted);
  OperatorInfo& info = entry->second;
  if (!added) return info;
  const auto rule = std::ranges::find_if(rules_, [&](const TypeRule& one) {
    return one.op == op && plain_domain(one.domain) == wanted.domain && one.infer;
  });
  if (rule != rules_.end()) info.rule = &*rule;
  if (version == 0 && !wanted.domain.empty()) version = latest_version(wanted.domain);
  info.schema = schema_of(wanted.domain, wanted.name, version);
  if (info.schema != nullptr) {
    std::map<std::string, AttributeValue> sorted;
    for (const auto& [name, attribute] : info.schema->attributes()) {
      if (auto value = read_plain_value(attribute.default_value)) sorted[name] = *std::move(value);
    }
    for (auto& [name, value] : sorted) info.op.defaults.set(name, std::move(value));
  }
  return info;
}

const Facts* Inference::intern(Facts facts) {
  if (facts.proto.tensor_type().has_shape()) {
    for (auto& dim : *facts.proto.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (dim.dim_value() < 0) dim.clear_dim_value();
    }
  }
  facts.type = read_type(facts.proto);
  if (facts.elements) facts.symbolic = write_shape(*facts.elements);
  std::string key = facts.proto.SerializeAsString();
  key.insert(0, fmt::format("{}:", key.size()));
  if (facts.elements) {
    key += 'e' + facts.symbolic->SerializeAsString();
  } else if (facts.data) {
    key += 'd' + facts.data->raw_data();
  }
  return &facts_.try_emplace(std::move(key), std::move(facts)).first->second;
}

const Facts* Inference::facts_of(const TypeProto& type) {
  Facts facts;
  facts.proto = type;
  return intern(std::move(facts));
}

const Facts* Inference::facts_of(const Tensor& constant) {
  Type type = constant.type();
  type.storage = Storage::dense;  // Operators read a sparse initializer as a dense tensor.
  Facts facts;
  facts.proto = write_type(type);
  facts.elements = elements_of(constant);
  if (facts.elements || is_worth_showing(constant)) facts.data = plain_proto(constant);
  return intern(std::move(facts));
}

const Facts* Inference::refine(const Facts* inferred, const TypeProto& declared) {
  if (size_of(inferred->type).exact) return inferred;
  TypeProto type = inferred->proto;
  fill_gaps(type, declared);
  return facts_of(type);
}

const FactsList& Inference::infer(const Question& question) {
  if (question.read_body) return unshared_answer_ = answer(question);
  key_ = {reinterpret_cast<std::uintptr_t>(&question.info),
          reinterpret_cast<std::uintptr_t>(&question.attributes),
          static_cast<std::uintptr_t>(question.node.output_size())};
  for (const Facts* input : question.inputs)
    key_.push_back(reinterpret_cast<std::uintptr_t>(input));
  if (const auto known = answers_.find(key_); known != answers_.end()) return known->second;
  return answers_.emplace(key_, answer(question)).first->second;
}

FactsList Inference::answer(const Question& question) {
  Context context(*this, question);
  try {
    if (question.info.rule != nullptr) {
      run_rule(question, context);
    } else if (question.info.schema != nullptr) {
      run_schema(question, context);
    }
  } catch (const Error&) {
    throw;  // A body is malformed, which is no failure of inference.
  } catch (const std::exception& error) {
    if (!failure_ && !question.read_body && !std::ranges::contains(question.inputs, unknown_)) {
      failure_ = describe(question.node) + ": " + printable(error.what());
    }
    context.outputs.clear();
  }
  context.outputs.resize(question.node.output_size());

  FactsList results;
  for (TypeProto& type : context.outputs) {
    Facts facts;
    facts.proto = std::move(type);
    facts.type = read_type(facts.proto);
    if (context.outputs.size() == 1) {
      const std::vector<const Known*> inputs(std::from_range, question.inputs);
      facts.elements = evaluate(question.info.op, question.attributes, inputs, facts.type);
      facts.data = tensor_of(facts).transform(plain_proto);
    }
    // A rule may leave a tensor's type empty when it knows nothing of its inputs.
    const bool empty = facts.type == Type{.kind = TypeKind::tensor};
    results.push_back(empty ? unknown_ : intern(std::move(facts)));
  }
  return results;
}

}  // namespace dagcut::onnx_io
