#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>

#include "dagcut/partition/pass.hpp"
#include "dagcut/selectors/repertoire.hpp"

#include "support/notation.hpp"

namespace dagcut::testing {

inline Backend backend_of(Repertoire repertoire, Grouping grouping = Grouping::each) {
  Backend backend{.name = "test"};
  backend.add<RepertoireProperty>("all", std::move(repertoire), grouping);
  return backend;
}

inline Backend backend_of(SelectorFactory selectors) {
  Backend backend{.name = "test"};
  backend.add("all", std::move(selectors));
  return backend;
}

/// The members of each subgraph, in alphabetical order: "{a, b} {c}".
inline std::string groups(const Graph& graph, const Backend& backend,
                          const PassOptions& options = {}) {
  auto found = subgraphs(partition(graph, backend, options).graph);
  for (std::string& subgraph : found) subgraph.erase(subgraph.find(':'));
  std::ranges::sort(found);
  return fmt::to_string(fmt::join(found, " "));
}

inline std::string groups(std::string_view graph, const Backend& backend,
                          const PassOptions& options = {}) {
  return groups(parse_graph(graph), backend, options);
}

/// Why the backend's first property leaves the node on the host.
inline Reason why(const Graph& graph, const Backend& backend, std::string_view name,
                  PassOptions options = {}) {
  options.explain = true;
  const Trace trace = partition(graph, backend, options).traces.at(0);
  return trace.scopes[ScopeId::top].reasons.at(node(trace.graph, name));
}

template <class T>
Tensor tensor_of(ElementType element, const std::vector<T>& numbers) {
  using Sizes = std::vector<std::int64_t>;
  const Sizes shape = numbers.size() == 1 ? Sizes{} : Sizes{std::ssize(numbers)};
  return Tensor::of(Type::tensor(element, shape), std::span(numbers));
}

inline Tensor scalar(float number) { return tensor_of(ElementType::float32, std::vector{number}); }

}  // namespace dagcut::testing
