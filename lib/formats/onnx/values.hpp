#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "dagcut/graph/attributes.hpp"

#include "formats/onnx/protos.hpp"
#include "formats/onnx/stubs.hpp"
#include "formats/weights_files.hpp"

// Types, tensors and attributes, to and from their messages.

namespace dagcut::onnx_io {

[[nodiscard]] Type read_type(const onnx::TypeProto& proto);
/// Empty unless it is a tensor: Type does not say what a sequence holds.
[[nodiscard]] onnx::TypeProto write_type(const Type& type);
[[nodiscard]] onnx::TensorShapeProto write_shape(const Shape& shape);

/// Nothing for tensors, graphs and the kinds that AttributeValue lacks.
[[nodiscard]] std::optional<AttributeValue> read_plain_value(const onnx::AttributeProto& proto);

/// The value of a Constant node with these attributes. Nothing for `value_string(s)`.
[[nodiscard]] std::optional<Tensor> constant_value(const Attributes& attributes);

/// Reads the tensors and attributes of one model. Throws Error for those that are malformed.
class ValueReader {
 public:
  ValueReader(const Stubs& stubs, std::filesystem::path folder, const ReadOptions& options)
      : stubs_(&stubs), folder_(std::move(folder)), checker_(options) {}

  [[nodiscard]] Tensor read(const onnx::TensorProto& proto);
  [[nodiscard]] Tensor read(const onnx::SparseTensorProto& proto);
  /// Nothing for graphs and the kinds that AttributeValue lacks.
  [[nodiscard]] std::optional<AttributeValue> read(const onnx::AttributeProto& proto);

  /// Moves external data into the message. Tensors that travel inside a payload need this, as the
  /// writer does not see them and so would not bring their file along.
  void embed(onnx::NodeProto& node);
  void embed(onnx::GraphProto& graph);
  void embed(onnx::AttributeProto& attribute);

 private:
  [[nodiscard]] ExternalData place_of(const onnx::TensorProto& proto, const Type& type);
  /// Nothing unless its numbers are a stub in an integer field.
  [[nodiscard]] std::optional<Tensor> read_lifted_integers(const onnx::TensorProto& proto,
                                                           const Type& type) const;
  void embed(onnx::TensorProto& tensor);
  void embed(onnx::SparseTensorProto& tensor);

  const Stubs* stubs_;
  std::filesystem::path folder_;
  WeightsChecker checker_;
};

/// Writes tensors and attributes.
struct ValueWriter {
  /// Where large data goes. It may be null only for tensors that have no payload.
  Stubs* stubs = nullptr;
  /// The location to state for external data. By default, the one it was read from.
  std::function<std::string(const ExternalData&)> locate{};

  [[nodiscard]] static bool is_sparse(const Tensor& tensor) {
    return tensor.payload().starts_with(static_cast<char>(Payload::sparse_tensor));
  }

  void write(const Tensor& tensor, onnx::TensorProto& proto) const;
  /// Replaces the type and value of `proto`, and leaves the rest.
  void write(const AttributeValue& value, onnx::AttributeProto& proto) const;
};

}  // namespace dagcut::onnx_io
