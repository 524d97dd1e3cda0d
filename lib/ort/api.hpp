#pragma once

#include <concepts>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

// ONNX Runtime hands the provider its functions when it loads the library.
#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include "dagcut/support/error.hpp"

namespace dagcut::ort {

/// The body of a function that ONNX Runtime calls, which no exception may leave.
template <std::invocable Work>
[[nodiscard]] OrtStatus* status_of(const Work& work) noexcept {
  try {
    try {
      work();
      return nullptr;
    } catch (const Error& error) {
      const std::string help(error.help());
      throw std::runtime_error(error.what() + (help.empty() ? "" : "\n  help: " + help));
    }
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

/// An omitted value has the empty name.
[[nodiscard]] inline std::vector<std::string> names_of(
    const std::vector<Ort::ConstValueInfo>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto& value : values) names.push_back(value == nullptr ? "" : value.GetName());
  return names;
}

}  // namespace dagcut::ort
