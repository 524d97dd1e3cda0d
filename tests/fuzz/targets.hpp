#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace dagcut::fuzz {

/// What an input looks like, which decides how it is best changed.
enum class Syntax : std::uint8_t { bytes, text, onnx };

struct Target {
  std::string_view name{};
  Syntax syntax{};
  /// Throws Error to refuse the input. Any other exception is a finding.
  void (*run)(std::string_view input) = nullptr;
};

/// They work in the current folder. Plans, backend files and patterns are tried on the
/// subject.onnx that lies there.
[[nodiscard]] std::span<const Target> targets();

}  // namespace dagcut::fuzz
