#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "dagcut/graph/data.hpp"

namespace dagcut {

/// A 64-bit hash of graph contents. Plan files store its results, so it must never change,
/// which no standard or Boost hash promises. It guards against mistakes, not against forgery.
class Hasher {
 public:
  [[nodiscard]] std::uint64_t result() const noexcept { return state_; }

  template <class... Parts>
  Hasher& operator()(const Parts&... parts) {
    (add(parts), ...);
    return *this;
  }

 private:
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void add(T number) noexcept {
    state_ = (state_ ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15;
    state_ ^= state_ >> 29;
  }
  void add(double number) noexcept { add(std::bit_cast<std::uint64_t>(number)); }

  template <std::ranges::sized_range Range>
  void add(const Range& items) {
    add(std::ranges::size(items));
    for (const auto& item : items) add(item);
  }
  void add(char byte) noexcept { add(static_cast<unsigned char>(byte)); }

  template <class T>
  void add(const std::optional<T>& maybe) {
    add(maybe.has_value());
    if (maybe) add(*maybe);
  }
  void add(const Dim& dim) { (*this)(dim.size, dim.symbol); }
  void add(const Type& type) { (*this)(type.kind, type.element, type.shape, type.storage); }
  void add(const Tensor& tensor) { add(tensor.type()); }
  void add(const Attribute& attribute) {
    (*this)(attribute.name, attribute.value.index());
    std::visit(*this, attribute.value);
  }
  void add(const Operator& op) { (*this)(op.name, op.domain, op.version, op.overload); }

  std::uint64_t state_ = 1;
};

/// For hash tables. Tensors count by their type alone, and operators without their defaults.
struct ContentHash {
  template <class T>
  std::uint64_t operator()(const T& content) const {
    return Hasher{}(content).result();
  }
};

}  // namespace dagcut
