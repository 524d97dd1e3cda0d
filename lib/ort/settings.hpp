#pragma once

#include <map>
#include <string>

#include "dagcut/partition/pass.hpp"

namespace dagcut::ort {

/// As the user gave them to ONNX Runtime. docs/onnx-runtime.md lists the keys.
using ProviderOptions = std::map<std::string, std::string>;

struct Settings {
  /// As `load_backend` takes it.
  std::string backend{};
  PassOptions pass{};
  /// 0 leaves the number to ONNX Runtime and the backend.
  int threads = 0;
  /// Whether the session is another's second try at one subgraph.
  bool second_try = false;
};

inline constexpr const char* journal_key = "journal";
inline constexpr const char* second_try_key = "second_try";

/// Throws Error for an unknown key or a bad value.
[[nodiscard]] Settings read_settings(const ProviderOptions& options);

}  // namespace dagcut::ort
