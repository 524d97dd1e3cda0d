#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/scopes.hpp"

// A partitioned graph as graphs of their own that run in turn. split.cpp writes them as files.

namespace dagcut::split {

/// A fused node, or host nodes that run in a row.
struct Part {
  std::optional<NodeId> fused{};
  std::vector<NodeId> nodes{};
  /// Values of the graph around it.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
};

[[nodiscard]] Part fused_part(const Graph& graph, NodeId node);

/// In running order. Constant nodes are weights, and go into each part that reads them.
[[nodiscard]] std::vector<Part> parts_of(const Graph& graph);

/// Gives each of some things a name that none of the others has.
class UniqueNames {
 public:
  std::string take(std::string name);

 private:
  std::set<std::string> taken_;
};

/// The names of the values that pass between parts, which are also those of the parts' ports.
class Wires {
 public:
  explicit Wires(const Graph& graph) : graph_(graph), names_(graph.value_count()) {
    for (const ValueId value : graph.inputs()) std::ignore = (*this)[value];
    for (const ValueId value : graph.outputs()) std::ignore = (*this)[value];
  }

  const std::string& operator[](ValueId value) {
    if (names_[value].empty()) names_[value] = unique_.take(std::string(graph_.name(value)));
    return names_[value];
  }

 private:
  const Graph& graph_;
  IdMap<ValueId, std::string> names_;
  UniqueNames unique_;
};

/// What a caller must pass: no weights, and each value once.
[[nodiscard]] std::vector<ValueId> arguments_among(const Graph& graph,
                                                   std::span<const ValueId> values);

/// By capture: the payload of the outer value, for those that a Type does not describe in full,
/// such as sequences. A capture has no payload of its own.
using Declarations = std::map<ValueId, std::string_view>;

[[nodiscard]] IdMap<ScopeId, Declarations> declarations_of(const Scopes& scopes);

/// A part as a model: the ports that are weights become weights of its own.
[[nodiscard]] Graph standalone(const Graph& graph, const Part& part, Wires& wires,
                               const Declarations& declarations, GraphBuilder builder);

}  // namespace dagcut::split
