#include "runtime/bisection.hpp"

#include <algorithm>
#include <set>

#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/mirror.hpp"
#include "dagcut/support/interruption.hpp"

#include "runtime/specialise.hpp"

namespace dagcut {
namespace {

/// If it takes more units than this to fail, the fault is one of size, and only one is blamed.
constexpr std::size_t most_together = 4;

using Nodes = std::set<NodeId>;
using Units = std::span<const Unit>;

class Bisection {
 public:
  Bisection(const Graph& graph, Units units, const Attempt& attempt)
      : graph_(graph), mirror_(graph), unit_of_(graph.node_count()), attempt_(attempt) {
    for (const Unit& unit : units) {
      for (const NodeId node : unit) unit_of_[node] = &unit;
    }
  }

  /// `suspects` fail, for `cause`. The recursion is as deep as the logarithm of their number.
  void search(Units suspects, std::string cause) {
    const std::size_t before = culprits.size();
    if (const std::size_t half = suspects.size() / 2; half > 0) {
      for (const Units part : {suspects.first(half), suspects.subspan(half)}) {
        if (auto own = failure_of(part, {})) search(part, *std::move(own));
      }
    }
    if (culprits.size() == before) culprits.push_back(fewest_that_fail(suspects, std::move(cause)));
  }

  std::vector<Culprit> culprits;

 private:
  // The shortest run of suspects that fails ends in a culprit. With that one held, the shortest
  // run before it ends in the next, until those held fail by themselves.
  [[nodiscard]] Culprit fewest_that_fail(Units suspects, std::string cause) const {
    const auto fails_with = [&](Units others, const Nodes& held) {
      auto own = failure_of(others, held);
      if (own) cause = *own;
      return own.has_value();
    };
    Nodes held;
    std::optional<Culprit> first;
    for (std::size_t count = 0; count < most_together; ++count) {
      const auto lengths = std::views::iota(1UZ, suspects.size());
      const std::size_t last =
          std::ranges::partition_point(
              lengths,
              [&](std::size_t length) { return !fails_with(suspects.first(length), held); }) -
          lengths.begin();
      if (!first) first = {suspects[last], cause};
      held.insert_range(suspects[last]);
      suspects = suspects.first(last);
      if (suspects.empty() || fails_with({}, held)) return {{std::from_range, held}, cause};
    }
    return *std::move(first);
  }

  /// Nothing if they compile, or if what they need from other units fails without them.
  [[nodiscard]] std::optional<std::string> failure_of(Units units, Nodes nodes) const {
    interruption_point();
    nodes.insert_range(std::views::join(units));
    const Nodes support = support_for(nodes);
    nodes.insert_range(support);
    auto cause = attempt_(piece(nodes));
    if (cause && !support.empty() && attempt_(piece(support))) return std::nullopt;
    return cause;
  }

  /// In the whole subgraph, shapes and constants are worked out before the compiler is called.
  /// These are the other units that it takes to keep that so for `nodes`.
  [[nodiscard]] Nodes support_for(const Nodes& nodes) const {
    Nodes support;
    for (std::vector waiting(std::from_range, nodes); !waiting.empty();) {
      const NodeId node = waiting.back();
      waiting.pop_back();
      for (const ValueId value : graph_.operands(node)) {
        const auto producer = value == omitted ? std::nullopt : graph_.producer(value);
        if (!producer || nodes.contains(*producer) || support.contains(*producer)) continue;
        if (is_settled(graph_, value) && !graph_.is_constant(value)) continue;
        support.insert_range(*unit_of_[*producer]);
        waiting.append_range(*unit_of_[*producer]);
      }
    }
    return support;
  }

  [[nodiscard]] Graph piece(const Nodes& nodes) const {
    const auto is_inside = [&](NodeId node) { return nodes.contains(node); };
    std::set<ValueId> inputs;
    std::vector<ValueId> outputs;
    for (const NodeId node : nodes) {
      for (const ValueId value : graph_.operands(node)) {
        if (value != omitted && !is_inside(mirror_.producer(value))) inputs.insert(value);
      }
      for (const ValueId value : graph_.outputs(node)) {
        if (graph_.is_output(value) || !std::ranges::all_of(mirror_.readers(value), is_inside)) {
          outputs.push_back(value);
        }
      }
    }
    return extract(graph_, {.nodes = std::vector(std::from_range, nodes),
                            .inputs = std::vector(std::from_range, inputs),
                            .outputs = outputs});
  }

  const Graph& graph_;
  Mirror mirror_;
  IdMap<NodeId, const Unit*> unit_of_;
  const Attempt& attempt_;
};

}  // namespace

std::vector<Culprit> find_culprits(const Graph& subgraph, std::vector<Unit> units,
                                   std::string cause, const Attempt& attempt) {
  std::ranges::sort(units, {}, [](const Unit& unit) { return unit.back(); });
  Bisection bisection(subgraph, units, attempt);
  bisection.search(units, std::move(cause));
  return std::move(bisection.culprits);
}

}  // namespace dagcut
