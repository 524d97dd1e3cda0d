#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/print.hpp"

namespace dagcut::testing {

/// Builds a graph from a line such as `a = Relu(x); b, c = Split<axis=1>(a, "", w); outputs: c`,
/// which is what `print_graph` writes.
///
/// - A node is named after its first output. `""` is an omitted input or output.
/// - A name that nothing produces is a weight if it starts with `w`, and otherwise an input.
/// - Attributes go in angle brackets: `<axis=1, mode=same, pads=[1,1]>`. A device follows `@`.
/// - Bodies go in braces, and give their last value: `If(p){t = Relu(x)}{e = Neg(x)}`.
/// - `vendor.Search` has a domain, which makes its bodies closed.
/// - `Constant`, `Print` (side effect), `Random` and `getitem` (projection) get their traits.
/// - `after: a b` is a control edge from `a` to `b`.
/// - Values are float32[4], unless `types` names them. `tensors` gives weights their contents.
[[nodiscard]] Graph parse_graph(std::string_view text,
                                const std::map<std::string, Type>& types = {},
                                const std::map<std::string, Tensor>& tensors = {});

/// Throw if there is none of that name.
[[nodiscard]] NodeId node(const Graph& graph, std::string_view name);
[[nodiscard]] ValueId value(const Graph& graph, std::string_view name);

/// Each fused node as `{a, b}: (x, w) -> (b)`, in running order, then those in bodies.
[[nodiscard]] std::vector<std::string> subgraphs(const Graph& graph);

}  // namespace dagcut::testing
