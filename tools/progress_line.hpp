#pragma once

#include <cstdio>
#include <string_view>
#include <thread>

#include "dagcut/support/progress.hpp"

#include "arguments.hpp"

namespace dagcut::tool {

/// While one lives, a line on standard error says what long work is doing, if that is a terminal.
/// A thread of its own draws it, so it also moves while the work is in a library or the kernel.
class ProgressLine {
 public:
  explicit ProgressLine(const Arguments& arguments);

 private:
  void keep_drawing(const std::stop_token& stop);

  Progress latest_;
  ProgressWatch watch_;
  std::jthread drawer_;
};

/// Clears the progress line, and prints. For all output while a subcommand runs.
void print_clear_of_progress(std::FILE* stream, std::string_view text);

}  // namespace dagcut::tool
