#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace dagcut {

/// Bad input or a failed check. `what()` names the cause; `help()`, if not empty, the way out.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, const std::string& help = {})
      : std::runtime_error(cause), help_(help) {}

  [[nodiscard]] std::string_view help() const noexcept { return help_.what(); }

  /// The same error with "`place`: " in front, for a caller that knows the file or the backend.
  [[nodiscard]] Error at(std::string_view place) const {
    return Error(std::string(place) + ": " + what(), help_.what());
  }

 private:
  std::runtime_error help_;  // A string whose copy cannot throw.
};

}  // namespace dagcut
