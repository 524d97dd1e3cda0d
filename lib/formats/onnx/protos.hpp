#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <onnx/onnx_pb.h>

#include "dagcut/support/error.hpp"

namespace dagcut::onnx_io {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

/// A payload is one of these letters, then a message without the fields that the graph models.
enum class Payload : char {
  model = 'M',
  graph = 'G',
  function = 'F',
  node = 'N',
  /// The TypeProto of a value that is not a tensor.
  type = 'T',
  // A TensorProto whose elements belong in `raw_data`, `float_data` or `double_data`.
  raw_tensor = 'r',
  float_tensor = 'f',
  double_tensor = 'd',
  // The same for `int32_data`, `int64_data` and `uint64_data`.
  int32_tensor = 'i',
  int64_tensor = 'l',
  uint64_tensor = 'u',
  /// A TensorProto that needs nothing put back.
  whole_tensor = 'w',
  sparse_tensor = 's',
};

inline std::string pack(Payload kind, const google::protobuf::MessageLite& message) {
  std::string payload(1, static_cast<char>(kind));
  (void)message.AppendToString(&payload);  // It fails only past 2 GiB, which `unpack` reports.
  return payload;
}

/// Returns false, and leaves `message` alone, if the payload is of another kind.
inline bool unpack(Payload kind, std::string_view payload, google::protobuf::MessageLite& message) {
  if (!payload.starts_with(static_cast<char>(kind))) return false;
  if (!message.ParseFromString(payload.substr(1))) {
    throw Error("the ONNX fields stored with the graph are damaged", "convert the model again");
  }
  return true;
}

/// The standard domain has two names.
inline std::string_view plain_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view{} : domain;
}

/// The version of each domain.
using Opsets = std::map<std::string, std::int64_t, std::less<>>;

inline Opsets opsets_of(const Repeated<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& import : imports)
    opsets.emplace(plain_domain(import.domain()), import.version());
  return opsets;
}

/// 0 if the domain is not imported.
inline std::int64_t version_of(const Opsets& opsets, std::string_view domain) {
  const auto found = opsets.find(plain_domain(domain));
  return found == opsets.end() ? 0 : found->second;
}

inline void add_import(Repeated<onnx::OperatorSetIdProto>& imports, std::string_view domain,
                       std::int64_t version) {
  onnx::OperatorSetIdProto& import = *imports.Add();
  import.set_domain(domain);
  import.set_version(version);
}

inline bool holds_bodies(const onnx::AttributeProto& attribute) {
  return attribute.has_g() || attribute.graphs_size() > 0;
}

void for_each_body(onnx::AttributeProto& attribute, const auto& visit) {
  if (attribute.has_g()) visit(*attribute.mutable_g());
  for (onnx::GraphProto& body : *attribute.mutable_graphs()) visit(body);
}

void for_each_body(onnx::NodeProto& node, const auto& visit) {
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) for_each_body(attribute, visit);
}

/// Visits the nodes and those of all their bodies.
void for_each_node(Repeated<onnx::NodeProto>& nodes, const auto& visit) {
  for (onnx::NodeProto& node : nodes) {
    visit(node);
    for_each_body(node,
                  [&](onnx::GraphProto& body) { for_each_node(*body.mutable_node(), visit); });
  }
}

/// Visits the graph and all its bodies.
void for_each_graph(onnx::GraphProto& graph, const auto& visit) {
  visit(graph);
  for_each_node(*graph.mutable_node(), [&](onnx::NodeProto& node) { for_each_body(node, visit); });
}

/// Visits the name of each value that the graph itself defines. Some may be empty or repeat.
void for_each_definition(const onnx::GraphProto& graph, const auto& visit) {
  for (const auto& input : graph.input()) visit(input.name());
  for (const auto& weight : graph.initializer()) visit(weight.name());
  for (const auto& weight : graph.sparse_initializer()) visit(weight.values().name());
  for (const auto& node : graph.node()) {
    for (const std::string& output : node.output()) visit(output);
  }
}

}  // namespace dagcut::onnx_io
