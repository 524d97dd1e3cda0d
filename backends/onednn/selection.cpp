#include "selection.hpp"

#include <cctype>

#include <fmt/format.h>

#include "rules.hpp"

namespace dagcut::onednn {
namespace {

/// A later opset may change what any operator means.
constexpr Int newest_opset = 27;
constexpr std::size_t highest_rank = DNNL_MAX_NDIMS;

bool is_onnx(const Operator& op) {
  return (op.domain.empty() || op.domain == "ai.onnx") && op.version > 0;
}

bool holds_integers(const Type& type) {
  return type.element == ElementType::int64 || type.element == ElementType::int32;
}

/// A scalar or vector of integers that is short enough for dagcut to evaluate.
bool is_short_list(const Type& type) {
  return holds_integers(type) && type.has_static_shape() && type.shape->size() <= 1 &&
         (type.shape->empty() || type.shape->front().size <= Int{highest_rank});
}

Refusal check_input(ValueView input, char letter, std::size_t position) {
  if (letter == '-' || (input.is_omitted() && std::isupper(letter) != 0)) return std::nullopt;
  const Type& type = input.type();
  const auto refuse = [&](std::string constraint, std::string_view wanted) {
    return refusal(std::move(constraint),
                   fmt::format("input {} is {}, not {}", position, to_string(type), wanted));
  };
  if (std::tolower(letter) == 'i') {
    return is_short_list(type) ? std::nullopt : refuse("integers", "a short list of known length");
  }
  const ElementType wanted = letter == 'b' ? ElementType::boolean : ElementType::float32;
  if (!type.is_tensor() || type.element != wanted || type.storage != Storage::dense) {
    return refuse("element type", fmt::format("dense {}", name_of(wanted)));
  }
  if (!type.shape || type.shape->size() > highest_rank) {
    return refuse("rank", fmt::format("of a known rank up to {}", highest_rank));
  }
  return std::nullopt;
}

Refusal check(NodeView node) {
  const Rule* rule = is_onnx(node.op()) ? rule_for(node.op().name) : nullptr;
  if (rule == nullptr || node.is(attention_op)) return Reason{};
  if (const Int opset = node.op().version; opset < rule->since || opset > newest_opset) {
    return refusal("opset",
                   fmt::format("the opset is {}, not {} to {}", opset, rule->since, newest_opset));
  }
  for (std::size_t i = 0; i < std::max(rule->inputs.size(), node.inputs().size()); ++i) {
    const char letter = rule->inputs[std::min(i, rule->inputs.size() - 1)];
    if (Refusal refused = check_input(node.input(i), letter, i)) return refused;
  }
  for (std::size_t i = rule->outputs; i < node.outputs().size(); ++i) {
    const ValueView extra = node.output(i);
    // The further outputs of a BatchNormalization turn on training just by being there.
    if (extra.is_graph_output() || !extra.consumers().empty() ||
        (!extra.is_omitted() && node.is("BatchNormalization"))) {
      return refusal("outputs", fmt::format("output {} is not computed", i));
    }
  }
  try {
    return rule->check == nullptr ? std::nullopt : rule->check(Call::of(node.graph(), node.id()));
  } catch (const Error& error) {
    return refusal("attributes", error.what());
  }
}

/// What is certain of an integer value once the shapes are fixed. Later ones say more.
enum class Certainty : std::uint8_t { none, known, not_negative };

/// The nodes that compute from shapes and constants alone, in ways that dagcut evaluates, and
/// whose results no node on the host reads.
class ShapeArithmetic {
 public:
  explicit ShapeArithmetic(const GraphView& graph)
      : certainty_(graph.graph().node_count()), taken_(graph.graph().node_count()) {
    for (const NodeView node : graph.nodes()) certainty_[node.id()] = judge(node);
    for (const NodeView node : graph.nodes() | std::views::reverse) {
      const auto is_ours = [&](NodeView reader) { return has(reader) || !check(reader); };
      taken_[node.id()] =
          static_cast<std::uint8_t>(folds(node) && !node.output().is_graph_output() &&
                                    std::ranges::all_of(node.consumers(), is_ours));
    }
  }

  [[nodiscard]] bool folds(NodeView node) const { return certainty_[node.id()] != Certainty::none; }
  [[nodiscard]] bool has(NodeView node) const { return taken_[node.id()] != 0; }

 private:
  [[nodiscard]] Certainty of(ValueView value) const {
    if (value.is_omitted()) return Certainty::not_negative;
    if (!is_short_list(value.type())) return Certainty::none;
    if (value.tensor() != nullptr && value.is_constant()) return Certainty::known;
    return value.producer() ? certainty_[value.producer()->id()] : Certainty::none;
  }

  [[nodiscard]] bool is_at_least(NodeView node, std::size_t position, Int least) const {
    const auto constant = integers_in(node.graph(), node.input(position).id());
    if (!constant) return least <= 0 && of(node.input(position)) == Certainty::not_negative;
    return std::ranges::all_of(*constant, [&](Int n) { return n >= least; });
  }

  [[nodiscard]] Certainty judge(NodeView node) const {
    // Before opset 9 a Constant cannot hold the result.
    if (!is_onnx(node.op()) || node.op().version < 9 || node.op().version > newest_opset ||
        !is_short_list(node.output().type()) || node.input(0).is_omitted()) {
      return Certainty::none;
    }
    if (node.is("Shape") || node.is("Size")) {
      return check_input(node.input(0), 'f', 0) ? Certainty::none : Certainty::not_negative;
    }
    const auto is_known = [&](ValueView input) { return of(input) != Certainty::none; };
    if (!std::ranges::all_of(node.inputs(), is_known)) return Certainty::none;

    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::contains(names, node.op().name);
    };
    const auto not_negative = [&](std::size_t i) {
      return node.input(i).is_omitted() || is_at_least(node, i, 0);
    };
    const auto known = [](bool natural) {
      return natural ? Certainty::not_negative : Certainty::known;
    };
    if (is_one_of({"Cast", "Gather", "Identity", "ReduceProd", "Reshape", "Slice", "Squeeze",
                   "Unsqueeze"})) {
      return known(not_negative(0));
    }
    if (is_one_of({"Add", "Concat", "Mul"})) {
      return known(std::ranges::all_of(std::views::iota(0UZ, node.inputs().size()), not_negative));
    }
    if (is_one_of({"Div", "Mod"}) && node.inputs().size() == 2 && !node.input(1).is_omitted() &&
        not_negative(0) && is_at_least(node, 1, 1)) {
      return Certainty::not_negative;
    }
    return node.is("Sub") ? Certainty::known : Certainty::none;
  }

  IdMap<NodeId, Certainty> certainty_;
  IdMap<NodeId, std::uint8_t> taken_;
};

class AcceptedNodes final : public NodeSelector {
 public:
  bool select(NodeView node) override {
    static const auto owner = std::make_shared<char>();
    const GraphView& graph = node.scope();
    const ShapeArithmetic& shapes = graph.memo(owner, [&] { return ShapeArithmetic(graph); });
    if (shapes.has(node)) return true;
    const Refusal refused =
        shapes.folds(node) ? refusal("shape arithmetic", "the host needs its result") : check(node);
    return !refused || node.refuse([&] { return *refused; });
  }
};

}  // namespace

std::unique_ptr<Selector> make_node_selector() { return std::make_unique<AcceptedNodes>(); }

bool does_work(NodeView node) {
  return !holds_integers(node.output().type()) && !rule_for(node.op().name)->is_view;
}

bool is_read_when_compiling(const Graph& subgraph, ValueId port) {
  return subgraph.is_constant(port) || holds_integers(subgraph.type(port));
}

}  // namespace dagcut::onednn
