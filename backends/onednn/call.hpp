#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut::onednn {

/// One use of an operator: a node, or what a pattern of nodes amounts to.
struct Call {
  /// With the operator's defaults filled in.
  [[nodiscard]] static Call of(const Graph& graph, NodeId node);

  const Graph* graph = nullptr;
  std::string_view op{};
  std::int64_t opset = 0;
  Attributes attributes{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};

  [[nodiscard]] bool has_input(std::size_t position) const noexcept {
    return position < inputs.size() && inputs[position] != omitted;
  }
  [[nodiscard]] bool has_output(std::size_t position) const noexcept {
    return position < outputs.size() && graph->origin(outputs[position]) != Origin::omitted;
  }

  // Each of these throws Error if the attribute has another type.
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback = 0) const {
    return attributes.get_or(name, fallback);
  }
  [[nodiscard]] float real(std::string_view name) const {
    return static_cast<float>(attributes.get<double>(name));
  }
  [[nodiscard]] std::vector<std::int64_t> integers(
      std::string_view name, const std::vector<std::int64_t>& fallback = {}) const {
    return attributes.has(name) ? attributes.get<std::vector<std::int64_t>>(name) : fallback;
  }
  [[nodiscard]] std::string text(std::string_view name) const {
    return attributes.get<std::string>(name);
  }
};

/// -1 for each size that is open. Throws Error if the rank is unknown.
[[nodiscard]] std::vector<std::int64_t> dims_of(const Graph& graph, ValueId value);

/// The elements of a constant weight of int32, int64 or bool.
[[nodiscard]] std::optional<std::vector<std::int64_t>> integers_in(const Graph& graph,
                                                                   ValueId value);

/// The element of a constant weight that has just one, of float32, int32 or int64.
[[nodiscard]] std::optional<float> number_in(const Graph& graph, ValueId value);

/// The nodes of a graph with fixed shapes, in order. Where an exporter has spelled out a layer
/// normalisation, a GELU or attention, one call stands for those nodes.
[[nodiscard]] std::vector<Call> calls_in(const Graph& graph);

/// Not an operator of ONNX: softmax(q k * `scale` + mask) v, of the inputs q, k, v and mask.
inline constexpr std::string_view attention_op = "dagcut.Attention";

}  // namespace dagcut::onednn
