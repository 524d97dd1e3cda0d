#pragma once

#include <cfenv>
#include <optional>
#include <vector>

#include "loops.hpp"

// oneDNN's fast functions take minimums and maximums, which turn NaN into a number. Whenever they
// do, the processor raises its flag for an invalid operation. So a kernel watches that flag, and
// then computes everything again with the plain functions here.

namespace dagcut::onednn {

/// A function of one tensor and some numbers.
struct PlainFunction {
  RowFunction function;
  std::vector<float> parameters{};
};

/// Nothing if oneDNN's own is right for NaN and infinities.
[[nodiscard]] std::optional<PlainFunction> plain_function(Kind kind, const Settings& settings);

/// The flag for invalid operations, on all threads that OpenMP gives the caller. The caller's own
/// flag is put back at the end.
class InvalidOperations {
 public:
  InvalidOperations() noexcept;
  ~InvalidOperations();
  InvalidOperations(const InvalidOperations&) = delete;
  InvalidOperations& operator=(const InvalidOperations&) = delete;

  /// Whether there were any since the last call, or since this was made.
  [[nodiscard]] bool happened() const noexcept;

 private:
  std::fexcept_t before_{};
};

}  // namespace dagcut::onednn
