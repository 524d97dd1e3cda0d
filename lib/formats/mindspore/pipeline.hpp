#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/archive/json.hpp"
#include "dagcut/formats/format.hpp"

// MindSpore's dataset pipelines. Each node has one result, the stream of rows that it gives.
// A Map is a chain of nodes, one for each of its tensor operations.
//
// Payloads are JSON objects:
//   graph             maps (each Map less its child and operations)
//   dataset           rest (the members that are not attributes)
//   tensor operation  map (an index into maps), rest, params (those that are not attributes)

namespace dagcut::mindspore {

inline constexpr std::string_view format_name = "mindspore";
/// The key under which a file tells which subgraph a dataset belongs to. MindSpore ignores it.
inline constexpr std::string_view mark_key = "dagcut";
/// Marks a Map that was one with its child before it was split. MindSpore ignores it too.
inline constexpr std::string_view sequel_key = "dagcut_continues";
/// The name of an operation that is a bare Python function.
inline constexpr std::string_view python_function = "PyFuncOp";

[[nodiscard]] const Format& format();

[[nodiscard]] Graph read_pipeline(Json root);

/// A pipeline as a tree, with the insides of its fused nodes laid open.
class Tree {
 public:
  /// A dataset or a tensor operation.
  struct Step {
    /// The whole graph or a fused node's body, and the node there.
    Graph graph{};
    NodeId node{};
    std::vector<const Step*> children{};
    /// The fused node of the whole graph that holds it.
    std::optional<NodeId> fused{};
    /// For a tensor operation: the Map that it came from.
    std::optional<Json> map{};
    std::size_t map_index = 0;
  };

  /// Throws Error unless `graph` is a tree with one root.
  explicit Tree(const Graph& graph);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  /// Children come first, and the root last.
  [[nodiscard]] const std::deque<Step>& steps() const noexcept { return steps_; }

  /// The operations of one Map that end with `last`, in running order.
  [[nodiscard]] static std::vector<const Step*> operations_up_to(const Step& last);

 private:
  std::vector<const Step*> add(const Graph& graph, std::span<const Step* const> inputs,
                               std::optional<NodeId> fused);

  JsonDocument payload_;
  std::vector<Json> maps_;
  std::deque<Step> steps_;
};

/// Throws Error past `limits::pipeline_depth`.
void require_depth(std::size_t datasets);

/// The strings under `key`; none if it is absent or null.
[[nodiscard]] std::vector<std::string> names_in(Json object, std::string_view key);

}  // namespace dagcut::mindspore
