#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dagcut/archive/stored.hpp"
#include "dagcut/graph/attributes.hpp"

// How types, tensors and attributes are stored. A change here is a change to every stored format.

namespace dagcut {

BOOST_DESCRIBE_ENUM(ElementType, unknown, float32, uint8, int8, uint16, int16, int32, int64, string,
                    boolean, float16, float64, uint32, uint64, complex64, complex128, bfloat16,
                    float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz, uint4, int4,
                    float4e2m1, float8e8m0, uint2, int2)
BOOST_DESCRIBE_ENUM(TypeKind, unknown, tensor, sequence, map, optional, tuple, opaque)
BOOST_DESCRIBE_ENUM(Storage, dense, coordinates, compressed_rows, row_sparse)
BOOST_DESCRIBE_STRUCT(Dim, (), (size, symbol))
BOOST_DESCRIBE_STRUCT(Type, (), (kind, element, shape, storage))
BOOST_DESCRIBE_STRUCT(Attribute, (), (name, value))
/// The folder is always that of the archive.
BOOST_DESCRIBE_STRUCT(ExternalData, (), (location, offset, length))

template <>
inline constexpr auto alternative_names<AttributeValue> = std::to_array<std::string_view>(
    {"bool", "int", "float", "string", "ints", "floats", "strings", "tensor"});

template <>
struct Stored<Attributes> {
  using Form = std::vector<Attribute>;

  static std::span<const Attribute> save(const Attributes& attributes,
                                         const ArchiveContext& /*context*/) {
    return {attributes.begin(), attributes.end()};
  }
  static Attributes load(Form entries, const ArchiveContext& /*context*/) {
    return Attributes(std::move(entries));
  }
};

struct StoredTensor {
  Type type{};
  std::variant<Blob, ExternalData> data{};
  std::string payload{};
};
BOOST_DESCRIBE_STRUCT(StoredTensor, (), (type, data, payload))

template <>
inline constexpr auto alternative_names<decltype(StoredTensor::data)> =
    std::to_array<std::string_view>({"tensor", "external"});

template <>
struct Stored<Tensor> {
  using Form = StoredTensor;

  static const void* identity(const Tensor& tensor) { return tensor.identity(); }
  static Form save(const Tensor& tensor, const ArchiveContext& context);
  static Tensor load(Form form, const ArchiveContext& context);
};

}  // namespace dagcut
