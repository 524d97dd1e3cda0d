#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/reason.hpp"

#include "builder.hpp"
#include "call.hpp"

// What the backend knows of ONNX's operators: when it takes one, and how it computes it.

namespace dagcut::onednn {

/// Why a node stays on the host; nothing if it need not.
using Refusal = std::optional<Reason>;

[[nodiscard]] inline Refusal refusal(std::string constraint, std::string detail) {
  return Reason{ReasonKind::constraint, std::move(detail), std::move(constraint)};
}

/// A call whose shapes are fixed, while it is being compiled.
struct Site : Call {
  Builder& builder;
  /// By position. Those that are left out or hold integers are empty.
  std::vector<Term> terms;
  /// For the outputs after the first.
  std::vector<Term> further_results{};

  /// Takes an input that may still be waiting for its step.
  [[nodiscard]] Term term(std::size_t position) { return std::move(terms.at(position)); }
  [[nodiscard]] View view(std::size_t position) {
    terms.at(position) = builder.settle(term(position));
    return terms[position].view;
  }
  [[nodiscard]] Dims result_dims() const { return dims_of(*graph, outputs.at(0)); }

  /// `stated` counted from the front. Throws Error if a tensor of `rank` has no such axis.
  [[nodiscard]] static Int axis_in(Int stated, Int rank);
};

struct Rule {
  /// One letter for each input, of which the last repeats: `f` for float32, `b` for bool, `i` for
  /// integers that compiling needs, and `-` for one that only `check` looks at. Capitals mark
  /// inputs that may be left out.
  std::string_view inputs = "f";
  std::function<Term(Site&)> lower{};
  /// Conditions beyond those on types. Sizes may still be open. It may also refuse by throwing
  /// Error, as for an attribute of the wrong type.
  Refusal (*check)(const Call&) = nullptr;
  /// The first opset in which the operator means what `lower` computes.
  Int since = 7;
  /// How many outputs it computes.
  std::size_t outputs = 1;
  /// It only gives its input another shape.
  bool is_view = false;
};

using Rules = std::map<std::string_view, Rule>;

[[nodiscard]] Rules element_rules();
/// Reductions, normalisations and changes of shape.
[[nodiscard]] Rules tensor_rules();
/// Convolutions, pooling and matrix products.
[[nodiscard]] Rules product_rules();

/// The mean or the maximum over all axes after the second, which stay with size 1.
[[nodiscard]] View pool_globally(Builder& builder, Kind kind, const View& x);

/// Null if there is none.
[[nodiscard]] const Rule* rule_for(std::string_view op);

/// Writes the steps of a subgraph that the selector accepted.
void lower(const Graph& subgraph, Builder& builder);

}  // namespace dagcut::onednn
