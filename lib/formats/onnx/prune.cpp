#include "formats/onnx/prune.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "dagcut/graph/rewriter.hpp"

namespace dagcut::onnx_io {

Pruned prune(const Graph& graph, std::span<const ValueId> abandoned) {
  enum class Demand : std::uint8_t { never, lost, live };
  IdMap<ValueId, Demand> demands(graph.value_count());
  const auto raise = [&](std::span<const ValueId> values, Demand demand) {
    for (const ValueId value : values) {
      if (value != omitted) demands[value] = std::max(demands[value], demand);
    }
  };
  const auto is_dropped = [&](NodeId node) {
    Demand most = Demand::never;
    for (const ValueId value : graph.outputs(node)) most = std::max(most, demands[value]);
    return most == Demand::lost;
  };
  raise(abandoned, Demand::lost);
  raise(graph.inputs(), Demand::live);
  raise(graph.outputs(), Demand::live);
  for (const NodeId node : std::views::reverse(graph.nodes())) {
    raise(graph.operands(node), is_dropped(node) ? Demand::lost : Demand::live);
  }

  const auto is_lost = [&](ValueId value) { return demands[value] == Demand::lost; };
  Rewriter rewriter(graph, is_lost);
  for (const NodeId node : graph.nodes()) {
    if (!is_dropped(node)) rewriter.copy(node);
  }
  return {.graph = std::move(rewriter).finish(),
          .is_still_captured = {std::from_range,
                                graph.captures() | std::views::transform(std::not_fn(is_lost))}};
}

}  // namespace dagcut::onnx_io
