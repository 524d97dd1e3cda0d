#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program.hpp"

// The stored form of an executable whose shapes are fixed: see docs/stored-formats.md.

namespace dagcut {

/// One input that an executable's caller passes.
struct Parameter {
  /// Among the subgraph's inputs.
  std::size_t position = 0;
  Type type{};
};

struct SavedProgram {
  std::vector<Parameter> parameters{};
  Program program{};
};

/// Throws Error if the kernel cannot be saved.
[[nodiscard]] std::string save_program(const SavedProgram& saved, const Backend& backend);

/// Throws Error if `bytes` are damaged, or from another backend or version.
[[nodiscard]] SavedProgram load_program(std::string_view bytes, const Backend& backend);

}  // namespace dagcut
