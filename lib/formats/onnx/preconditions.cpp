#include "formats/onnx/preconditions.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "dagcut/support/limits.hpp"

namespace dagcut::onnx_io {
namespace {

using Node = onnx::InferenceContext;
using onnx::TypeProto;

void require(bool holds, const char* fault) {
  if (!holds) throw onnx::InferenceError(fault);
}

void require_ports_and_attributes(const onnx::OpSchema& schema, const Node& node) {
  const auto inputs = static_cast<int>(node.getNumInputs());
  const auto outputs = static_cast<int>(node.getNumOutputs());
  require(inputs >= schema.min_input() && inputs <= schema.max_input() &&
              outputs >= schema.min_output() && outputs <= schema.max_output(),
          "it has the wrong number of inputs or outputs");
  for (std::size_t i = 0; i < node.getNumInputs(); ++i) {
    const auto option = schema.inputs()[std::min(i, schema.inputs().size() - 1)].GetOption();
    require(option == onnx::OpSchema::Optional || node.hasInput(i), "a required input is left out");
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    const onnx::AttributeProto* stated = node.getAttribute(name);
    if (stated == nullptr ? attribute.required : stated->type() != attribute.type) {
      throw onnx::InferenceError("its attribute " + name + " is missing or of the wrong type");
    }
  }
}

/// Empty if they are not known.
const auto& dims_of(const TypeProto& type) {
  return (type.has_tensor_type() ? type.tensor_type().shape() : type.sparse_tensor_type().shape())
      .dim();
}

/// Without this, a chain of nodes could double a rank, or nest a type, at every step.
void require_modest(const TypeProto& type, std::size_t depth = 0) {
  require(depth <= limits::inferred_nesting, "the type of an input is nested too deep");
  if (type.has_sequence_type()) require_modest(type.sequence_type().elem_type(), depth + 1);
  if (type.has_optional_type()) require_modest(type.optional_type().elem_type(), depth + 1);
  if (type.has_map_type()) require_modest(type.map_type().value_type(), depth + 1);
  const auto& dims = dims_of(type);
  require(std::cmp_less_equal(dims.size(), limits::inferred_rank),
          "an input has too many dimensions");
  for (const auto& dim : dims) {
    require(dim.dim_param().size() + dim.denotation().size() <= limits::inferred_symbol_bytes,
            "the name of a dimension is too long");
  }
}

const auto& dims_of(const Node& node, std::size_t input) {
  return dims_of(node.hasInput(input) ? *node.getInputType(input) : TypeProto::default_instance());
}

std::int64_t integer(const Node& node, const std::string& attribute, std::int64_t otherwise) {
  const onnx::AttributeProto* stated = node.getAttribute(attribute);
  return stated == nullptr ? otherwise : stated->i();
}

/// The rule makes a dimension for each element of this input.
template <std::size_t input>
void lists_sizes(const Node& node) {
  for (const auto& dim : dims_of(node, input)) {
    require(std::cmp_less_equal(dim.dim_value(), limits::inferred_rank),
            "its result would have too many dimensions");
  }
}

void reshape(const Node& node) {
  lists_sizes<1>(node);
  std::int64_t count = 1;
  for (const auto& dim : dims_of(node, 0)) {
    require(!__builtin_mul_overflow(count, std::max<std::int64_t>(dim.dim_value(), 1), &count),
            "its input has too many elements");
  }
}

void attention(const Node& node) {
  const bool divides = dims_of(node, 0).size() == 3;
  require(!divides || integer(node, "kv_num_heads", 1) > 0, "kv_num_heads must be positive");
}

void depth_to_space(const Node& node) {
  require(std::in_range<std::int32_t>(integer(node, "blocksize", 1)), "blocksize is too large");
}

void einsum(const Node& node) {
  const auto is_label = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  std::string equation = node.getAttribute("equation")->s();
  std::erase(equation, ' ');
  const std::string_view operands = std::string_view(equation).substr(0, equation.find("->"));
  for (const char letter : std::string_view(equation).substr(operands.size())) {
    require(!is_label(letter) || operands.contains(letter), "its result has a label of no input");
  }
  std::set<std::ptrdiff_t> ellipsis_ranks;
  for (std::size_t input = 0; const auto term : std::views::split(operands, ',')) {
    const bool is_known = input < node.getNumInputs() && onnx::hasInputShape(node, input);
    if (is_known && std::string_view(term).contains("...")) {
      ellipsis_ranks.insert(dims_of(node, input).size() - std::ranges::count_if(term, is_label));
    }
    ++input;
  }
  require(ellipsis_ranks.size() <= 1, "its ellipses stand for different numbers of dimensions");
}

void gather_nd(const Node& node) {
  const std::int64_t batch_dims = integer(node, "batch_dims", 0);
  const auto& indices = dims_of(node, 1);
  require(batch_dims >= 0 && std::cmp_less_equal(batch_dims, limits::inferred_rank),
          "batch_dims is out of range");
  require(indices.empty() || std::in_range<std::int32_t>(indices.rbegin()->dim_value()),
          "its indices have too many parts");
}

void one_hot(const Node& node) {
  const onnx::TensorProto* depth = node.getInputData(1);
  require(depth == nullptr || !std::ranges::contains(depth->dims(), 0), "its depth is empty");
}

void scan(const Node& node) {
  require(std::cmp_less_equal(integer(node, "num_scan_inputs", 0), node.getNumInputs()),
          "num_scan_inputs is more than the number of its inputs");
}

void split(const Node& node) {
  const auto outputs = static_cast<std::int64_t>(node.getNumOutputs());
  require(integer(node, "num_outputs", outputs) == outputs,
          "num_outputs is not the number of its outputs");
}

void split_to_sequence(const Node& node) {
  const onnx::TensorProto* size = node.hasInput(1) ? node.getInputData(1) : nullptr;
  require(size == nullptr || !size->dims().empty() ||
              size->raw_data().find_first_not_of('\0') != std::string::npos,
          "it splits into pieces of size 0");
}

}  // namespace

void require_safe_for_rule(const onnx::OpSchema& schema, const Node& node) {
  static const std::map<std::string_view, void (*)(const Node&)> particular{
      {"AffineGrid", lists_sizes<1>},
      {"Attention", attention},
      {"ConstantOfShape", lists_sizes<0>},
      {"DepthToSpace", depth_to_space},
      {"Einsum", einsum},
      {"Expand", lists_sizes<1>},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"Reshape", reshape},
      {"Resize", lists_sizes<3>},
      {"Scan", scan},
      {"Split", split},
      {"SplitToSequence", split_to_sequence},
  };
  require_ports_and_attributes(schema, node);
  for (std::size_t i = 0; i < node.getNumInputs(); ++i) {
    if (node.hasInput(i)) require_modest(*node.getInputType(i));
  }
  if (const auto check = particular.find(schema.Name()); check != particular.end()) {
    check->second(node);
  }
}

}  // namespace dagcut::onnx_io
