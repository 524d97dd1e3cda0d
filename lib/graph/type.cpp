#include "dagcut/graph/type.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace dagcut {
namespace {

struct ElementInfo {
  std::string_view name;
  unsigned bits;
};

constexpr auto elements = std::to_array<ElementInfo>({
    {"unknown", 0},        {"float32", 32},     {"uint8", 8},          {"int8", 8},
    {"uint16", 16},        {"int16", 16},       {"int32", 32},         {"int64", 64},
    {"string", 0},         {"bool", 8},         {"float16", 16},       {"float64", 64},
    {"uint32", 32},        {"uint64", 64},      {"complex64", 64},     {"complex128", 128},
    {"bfloat16", 16},      {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},        {"int4", 4},           {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},        {"int2", 2},
});
static_assert(elements.size() == std::to_underlying(ElementType::int2) + 1);

const ElementInfo& info_of(ElementType element) {
  const auto index = std::to_underlying(element);
  return elements[index < elements.size() ? index : 0];
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Dim& dim : shape) {
    if (!text.empty()) text += ',';
    if (dim.size) {
      text += std::to_string(*dim.size);
    } else {
      text += dim.symbol.empty() ? "?" : dim.symbol;
    }
  }
  return text;
}

}  // namespace

std::span<const std::string_view> element_type_names() noexcept {
  static constexpr auto names = [] {
    std::array<std::string_view, elements.size()> all;
    std::ranges::transform(elements, all.begin(), &ElementInfo::name);
    return all;
  }();
  return names;
}

std::string_view name_of(ElementType element) noexcept { return info_of(element).name; }

std::optional<ElementType> element_type_named(std::string_view name) noexcept {
  const auto* found = std::ranges::find(elements, name, &ElementInfo::name);
  if (found == elements.end()) return std::nullopt;
  return static_cast<ElementType>(found - elements.begin());
}

std::optional<unsigned> bit_width(ElementType element) noexcept {
  const unsigned bits = info_of(element).bits;
  return bits == 0 ? std::nullopt : std::optional(bits);
}

Type Type::tensor(ElementType element, const std::vector<std::int64_t>& sizes) {
  Shape shape;
  shape.reserve(sizes.size());
  for (const std::int64_t size : sizes) shape.push_back({.size = size});
  return {.kind = TypeKind::tensor, .element = element, .shape = std::move(shape)};
}

bool Type::has_static_shape() const noexcept {
  return shape && std::ranges::all_of(*shape, [](const Dim& dim) { return dim.size >= 0; });
}

ByteSize size_of(const Type& type) noexcept {
  if (!type.is_tensor()) return {};
  constexpr std::uint64_t most_bits = std::uint64_t{8} << 48;
  const auto width = bit_width(type.element);
  std::uint64_t bits = width.value_or(8);
  if (type.shape) {
    for (const Dim& dim : *type.shape) {
      const auto size = static_cast<std::uint64_t>(dim.size >= 0 ? *dim.size : 1);
      bits = size != 0 && bits > most_bits / size ? most_bits : bits * size;
    }
  }
  return {.bytes = (bits + 7) / 8, .exact = width && type.has_static_shape()};
}

std::string to_string(const Type& type) {
  static constexpr std::array kinds{"unknown",  "tensor", "sequence", "map",
                                    "optional", "tuple",  "opaque"};
  if (!type.is_tensor()) return kinds.at(std::to_underlying(type.kind));
  return (type.storage == Storage::dense ? "" : "sparse ") + std::string(name_of(type.element)) +
         '[' + (type.shape ? to_string(*type.shape) : "...") + ']';
}

}  // namespace dagcut
