#pragma once

#include <string>

#include "dagcut/runtime/compile.hpp"

#include "ort/api.hpp"
#include "ort/journal.hpp"
#include "ort/settings.hpp"

namespace dagcut::ort {

/// What the provider and its fused nodes share in one of ONNX Runtime's sessions.
struct Session {
  /// The name under which the library is registered.
  std::string provider_name;
  ProviderOptions options;
  Ort::Logger logger;
  Journal journal;
  Settings settings{};
  Toolchain toolchain{};

  /// Tells the log and the journal that nodes stay on the host. Safe to call from any thread.
  void record(const CompileFailure& failure);
};

}  // namespace dagcut::ort
