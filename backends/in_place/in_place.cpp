// A peephole backend: it makes no node, and only changes attributes.

#include <algorithm>
#include <array>
#include <optional>

#include "dagcut/backends/built_in.hpp"

namespace dagcut {
namespace {

/// Each element of the result depends only on the same element of an input of the same shape.
constexpr std::array element_wise{"Abs",  "Add", "Clip",      "Div",       "Elu", "Erf", "Exp",
                                  "Gelu", "Log", "HardSwish", "LeakyRelu", "Mul", "Neg", "Pow",
                                  "Relu", "Sub", "Sigmoid",   "Sqrt",      "Sum", "Tanh"};

/// A runtime may give these a view of their input's memory in place of a copy.
constexpr std::array may_alias{
    "Cast",    "CastLike",  "Concat",     "Dropout",   "Expand",
    "Flatten", "Identity",  "Reshape",    "Slice",     "Split",
    "Squeeze", "Transpose", "SequenceAt", "Unsqueeze", "OptionalGetElement"};

bool is_among(NodeView node, const auto& operators) {
  return node.op().domain.empty() && std::ranges::contains(operators, node.op().name);
}

/// Whether `value` has memory of its own, made afresh on every run.
bool is_scratch(ValueView value) {
  const auto producer = value.producer();
  return producer && !value.is_constant() && !value.is_graph_output() &&
         producer->op().domain.empty() && !producer->traits().has_bodies &&
         !is_among(*producer, may_alias);
}

/// Whether two values of this type are sure to have the same size.
bool fixes_size(const Type& type) {
  const auto is_known = [](const Dim& dim) { return dim.size || !dim.symbol.empty(); };
  return bit_width(type.element) && type.storage == Storage::dense && type.shape &&
         std::ranges::all_of(*type.shape, is_known);
}

/// The position of the first input that `node` may overwrite.
std::optional<std::int64_t> reusable_input(NodeView node) {
  const Type& result = node.output().type();
  if (!is_among(node, element_wise) || !fixes_size(result)) return std::nullopt;
  for (const auto [position, input] : std::views::enumerate(node.inputs())) {
    // With no other reader, it is dead after this node in every running order.
    if (is_scratch(input) && input.type() == result && input.consumers().size() == 1) {
      return position;
    }
  }
  return std::nullopt;
}

/// Also selects nodes that were marked before, as the graph may have changed since.
class MarkInPlace final : public AdjustProperty {
 public:
  MarkInPlace()
      : AdjustProperty("mark", nodes_where([](NodeView node) {
                         return reusable_input(node) || node.attributes().has(in_place_attribute);
                       })) {}

  void adjust(const Candidate& candidate, Edits& edits) override {
    for (const NodeView node : candidate.nodes) {
      if (const auto position = reusable_input(node)) {
        edits.set(node, in_place_attribute, *position);
      } else {
        edits.remove(node, in_place_attribute);
      }
    }
  }
};

}  // namespace

Backend in_place_backend() {
  Backend backend{.name = "in_place",
                  .description = "Marks the element-wise nodes that may overwrite an input",
                  // Training keeps inputs for the backward pass.
                  .attributes = {{"inference_only", true}, {"options", std::vector<std::string>{}}},
                  .operators = {element_wise.begin(), element_wise.end()}};
  backend.add<MarkInPlace>();
  return backend;
}

}  // namespace dagcut

DAGCUT_REGISTER_BACKEND(in_place, dagcut::in_place_backend);
