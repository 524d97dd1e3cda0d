#pragma once

#include <string>

#include <boost/unordered/unordered_node_map.hpp>

#include "dagcut/graph/data.hpp"

#include "formats/onnx/protos.hpp"
#include "formats/onnx/values.hpp"

// All of a NodeProto but its wiring and bodies.

namespace dagcut::onnx_io {

/// For messages: `node 'head/top_k' (TopK)`. Safe to print.
[[nodiscard]] std::string describe(const onnx::NodeProto& node);

[[nodiscard]] Traits traits_of(const onnx::NodeProto& node);

/// The attributes of a node, graphs aside.
struct NodeAttributes {
  Attributes values{};
  /// Whether `values` is all that their messages say.
  bool complete = true;
};

/// Reads the nodes of one model.
class NodeFields {
 public:
  explicit NodeFields(ValueReader& values) : values_(&values) {}

  /// Nodes with equal attributes get the same object, which lasts as long as this one.
  [[nodiscard]] const NodeAttributes& attributes_of(const onnx::NodeProto& node);
  /// The payload of a node whose bodies have been read. Most nodes need none.
  [[nodiscard]] std::string rest_of(const onnx::NodeProto& node, const NodeAttributes& read);

 private:
  ValueReader* values_;
  /// By their serialized form.
  boost::unordered_node_map<std::string, NodeAttributes> attributes_;
};

/// Lays `attributes` over those that the node's payload brought.
void write_attributes(const Attributes& attributes, const ValueWriter& values,
                      onnx::NodeProto& node);

}  // namespace dagcut::onnx_io
