#include "numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace dagcut::selectors {
namespace {

/// Elements narrower than a byte are packed from its low bits up.
std::uint64_t bits_at(std::string_view bytes, std::size_t index, unsigned width) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + index * width / 8, (width + 7) / 8);
  return width < 8 ? (bits >> (index * width % 8)) & ((1U << width) - 1) : bits;
}

std::optional<double> decode(ElementType element, std::uint64_t bits, unsigned width) {
  using enum ElementType;
  switch (element) {
    case float64:
      return std::bit_cast<double>(bits);
    case float32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case bfloat16:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case float16:
      return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
    case int2:
    case int4:
    case int8:
    case int16:
    case int32:
    case int64:
      return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
    case boolean:
    case uint2:
    case uint4:
    case uint8:
    case uint16:
    case uint32:
    case uint64:
      return bits;
    case float8e8m0:  // It has no zero.
      return std::nullopt;
    default:
      return bits == 0 ? std::optional(0.0) : std::nullopt;
  }
}

double tolerance(ElementType element) {
  using enum ElementType;
  if (element == bfloat16) return 0x1p-8;
  if (element == float16) return 0x1p-10;
  return element == float32 || element == float64 ? 5e-5 : 0;
}

}  // namespace

bool has_one_element(const Type& type) noexcept {
  return type.shape &&
         std::ranges::all_of(*type.shape, [](const Dim& dim) { return dim.size == 1; });
}

std::optional<std::vector<double>> numbers_in(ValueView value) {
  const Tensor* tensor = value.is_constant() ? value.tensor() : nullptr;
  if (tensor == nullptr || !tensor->type().has_static_shape()) return std::nullopt;
  const Type& type = tensor->type();
  const unsigned width = bit_width(type.element).value_or(0);
  if (width == 0 || width > 64) return std::nullopt;

  const std::string_view bytes = tensor->bytes();
  if (bytes.size() < size_of(type).bytes) return std::nullopt;
  std::size_t count = 1;
  for (const Dim& dim : *type.shape) count *= static_cast<std::size_t>(*dim.size);

  std::vector<double> numbers;
  for (std::size_t index = 0; index < count; ++index) {
    const auto number = decode(type.element, bits_at(bytes, index, width), width);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

bool is_number(ValueView value, double number) {
  const Tensor* tensor = value.is_weight() ? value.tensor() : nullptr;
  if (tensor == nullptr || !has_one_element(tensor->type())) return false;
  const auto numbers = numbers_in(value);
  return numbers && std::abs(numbers->front() - number) <=
                        tolerance(tensor->type().element) * std::abs(number);
}

}  // namespace dagcut::selectors
