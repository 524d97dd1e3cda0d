#include "rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagcut::onednn {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, Builder& builder)
      : graph_(graph), builder_(builder), terms_(graph.value_count()), uses_(graph.value_count()) {}

  void run() {
    const std::vector<Call> calls = calls_in(graph_);
    for (const Call& call : calls) {
      for (const ValueId input : call.inputs) {
        if (input != omitted) ++uses_[input];
      }
    }
    for (const ValueId output : graph_.outputs()) ++uses_[output];

    Program& program = builder_.program();
    for (const ValueId input : graph_.inputs()) terms_[input] = view_of(input, program.add_input());
    for (const Call& call : calls) add(call);
    for (const ValueId output : graph_.outputs()) {
      View result = builder_.settle(term_of(output));
      result = builder_.convert(result, Element::f32, row_major(result.dims));
      program.add_output(result.buffer, result.bytes());
    }
  }

 private:
  /// Empty unless the value is of a type that steps read.
  [[nodiscard]] View view_of(ValueId value, BufferId buffer) const {
    const ElementType element = graph_.type(value).element;
    if (element != ElementType::float32 && element != ElementType::boolean) return {};
    return {buffer, element == ElementType::boolean ? Element::boolean : Element::f32,
            dims_of(graph_, value)};
  }

  Term term_of(ValueId value) {
    if (value == omitted) return {};
    if (!terms_[value]) {
      const Tensor* weight = graph_.tensor(value);
      if (weight == nullptr) throw Error("a weight has no contents");
      const View view = view_of(value, builder_.program().add_constant(weight->bytes()));
      if (view.buffer != none<BufferId> && view.bytes() != weight->bytes().size()) {
        throw Error("a weight's contents do not fit its shape");
      }
      terms_[value] = view;
    }
    return *terms_[value];
  }

  void add(const Call& call) {
    const Rule* rule = rule_for(call.op);
    if (rule == nullptr) throw Error(fmt::format("cannot compute {}", call.op));
    Site site{call, builder_, {}};
    for (const ValueId input : call.inputs) site.terms.push_back(term_of(input));
    define(call.outputs.at(0), rule->lower(site));
    for (const auto [position, term] : std::views::enumerate(site.further_results)) {
      if (call.has_output(position + 1)) define(call.outputs[position + 1], term);
    }
  }

  void define(ValueId value, Term term) {
    if (term.view.dims != dims_of(graph_, value)) {
      throw Error(fmt::format("{} gives the shape {}, not {}",
                              graph_.op(*graph_.producer(value)).name, term.view.dims,
                              dims_of(graph_, value)));
    }
    terms_[value] = uses_[value] > 1 ? builder_.settle(std::move(term)) : std::move(term);
  }

  const Graph& graph_;
  Builder& builder_;
  IdMap<ValueId, std::optional<Term>> terms_;
  IdMap<ValueId, std::uint32_t> uses_;
};

}  // namespace

Int Site::axis_in(Int stated, Int rank) {
  if (stated < -rank || stated >= rank) {
    throw Error(fmt::format("a tensor of rank {} has no axis {}", rank, stated));
  }
  return stated < 0 ? stated + rank : stated;
}

const Rule* rule_for(std::string_view op) {
  static const Rules rules = [] {
    Rules all = tensor_rules();
    all.merge(element_rules());
    all.merge(product_rules());
    return all;
  }();
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : &found->second;
}

void lower(const Graph& subgraph, Builder& builder) { Lowering(subgraph, builder).run(); }

}  // namespace dagcut::onednn
