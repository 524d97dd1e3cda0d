#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "dagcut/graph/type.hpp"

namespace dagcut {
class InputFile;
}

namespace dagcut::onnx_io {

using Sink = std::function<void(std::string_view)>;

/// Converts between a tensor's elements and the wire form of its integer fields, which have one
/// number of 1 to 10 bytes for each element, or for each byte of packed ones.
class Varints {
 public:
  /// Nothing if such elements have no fixed size.
  [[nodiscard]] static std::optional<Varints> of(ElementType element);

  /// The bytes that one number stands for.
  [[nodiscard]] std::size_t width() const noexcept { return width_; }

  /// Nothing if `wire` is damaged, or if `encode` would give other numbers back.
  /// It releases the pages of `file`, if that is not null.
  [[nodiscard]] std::optional<std::string> decode(std::string_view wire,
                                                  const InputFile* file) const;
  /// In small pieces.
  void encode(std::string_view elements, const Sink& sink) const;
  [[nodiscard]] std::uint64_t encoded_size(std::string_view elements) const;

 private:
  Varints(std::size_t width, bool is_signed) : width_(width), signed_(is_signed) {}

  void with_number_type(const auto& use) const;

  std::size_t width_;
  bool signed_;
};

}  // namespace dagcut::onnx_io
