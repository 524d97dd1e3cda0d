#include "progress_line.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "dagcut/support/text.hpp"

namespace dagcut::tool {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto delay = 500ms;
constexpr auto interval = 100ms;

/// Guards the terminal, `shown` and the latest progress.
std::mutex screen;
std::string shown;

/// It needs only carriage returns, which every terminal knows.
void show(std::string line) {
  if (line == shown) return;
  std::fputs(fmt::format("\r{:{}}\r", line, std::max(shown.size(), 1UZ)).c_str(), stderr);
  shown = std::move(line);
}

std::string line_for(const Progress& progress, Clock::duration elapsed) {
  std::string line(progress.activity.empty() ? "Working" : progress.activity);
  if (progress.total > 0) {
    line += fmt::format(": {} of {}", with_commas(progress.done), with_commas(progress.total));
  }
  line += fmt::format(" ({} s)", elapsed / 1s);
  // A line that wraps could not be cleared.
  winsize size{};
  const bool has_width = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return has_width ? line.substr(0, size.ws_col - 1U) : line;
}

bool runs_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

/// Such a file may be the terminal itself.
bool writes_to_device(const Arguments& arguments) {
  return std::ranges::any_of(std::array{&arguments.output, &arguments.plan, &arguments.report},
                             [](const Text* path) {
                               std::error_code missing;
                               return *path && std::filesystem::is_other(**path, missing);
                             });
}

}  // namespace

ProgressLine::ProgressLine(const Arguments& arguments)
    : watch_([this](const Progress& progress) {
        const std::scoped_lock lock(screen);
        latest_ = progress;
      }) {
  if (::isatty(STDERR_FILENO) == 0 || writes_to_device(arguments)) return;
  try {
    drawer_ = std::jthread([this](const std::stop_token& stop) { keep_drawing(stop); });
  } catch (const std::system_error&) {
    return;  // With no thread to spare, the work goes on unseen.
  }
}

void ProgressLine::keep_drawing(const std::stop_token& stop) {
  sigset_t all;  // Signals are for the thread that does the work.
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  const auto start = Clock::now();
  std::condition_variable_any never;
  std::unique_lock lock(screen);
  for (auto wait = delay; !never.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); });
       wait = interval) {
    if (!runs_in_background()) show(line_for(latest_, Clock::now() - start));
  }
  if (!runs_in_background()) show({});
}

void print_clear_of_progress(std::FILE* stream, std::string_view text) {
  const std::scoped_lock lock(screen);
  show({});
  fmt::print(stream, "{}", text);
  std::fflush(stream);
}

}  // namespace dagcut::tool
