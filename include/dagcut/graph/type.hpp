#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagcut {

/// The numbers are ONNX's, and are stored in files: append only.
enum class ElementType : std::uint8_t {
  unknown,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
};

/// The enumerators' names in order, with "bool" for `boolean`.
[[nodiscard]] std::span<const std::string_view> element_type_names() noexcept;
[[nodiscard]] std::string_view name_of(ElementType element) noexcept;
[[nodiscard]] std::optional<ElementType> element_type_named(std::string_view name) noexcept;

/// Nothing for strings and unknown elements.
[[nodiscard]] std::optional<unsigned> bit_width(ElementType element) noexcept;

/// A fixed size, a symbol such as "batch", or neither.
struct Dim {
  std::optional<std::int64_t> size{};
  std::string symbol{};

  friend bool operator==(const Dim&, const Dim&) = default;
};

using Shape = std::vector<Dim>;

enum class TypeKind : std::uint8_t { unknown, tensor, sequence, map, optional, tuple, opaque };

enum class Storage : std::uint8_t { dense, coordinates, compressed_rows, row_sparse };

/// What is known of a value. `element`, `shape` and `storage` describe tensors only.
struct Type {
  TypeKind kind = TypeKind::unknown;
  ElementType element = ElementType::unknown;
  /// Nothing if even the rank is unknown.
  std::optional<Shape> shape{};
  Storage storage = Storage::dense;

  /// A dense tensor of a fixed shape.
  [[nodiscard]] static Type tensor(ElementType element, const std::vector<std::int64_t>& sizes);

  [[nodiscard]] bool is_tensor() const noexcept { return kind == TypeKind::tensor; }
  [[nodiscard]] bool has_static_shape() const noexcept;

  friend bool operator==(const Type&, const Type&) = default;
};

struct ByteSize {
  std::uint64_t bytes = 1;
  /// False if an unknown dimension was counted as 1, or an unknown type as 1 byte.
  bool exact = false;
};

/// The size of a value when dense. It stops growing at 2^48 bytes.
[[nodiscard]] ByteSize size_of(const Type& type) noexcept;

/// "float32[batch,3,?]", "int8[...]", "sequence" or "unknown".
[[nodiscard]] std::string to_string(const Type& type);

}  // namespace dagcut
