#pragma once

#include <chrono>
#include <optional>

#include "convert.hpp"

namespace dagcut::python {

/// Hold one around long native work. It lets Ctrl-C stop the work, and other threads run.
class NativeWork {
 public:
  /// Work that calls Python for each node keeps the GIL, as each wait for it may take milliseconds.
  explicit NativeWork(bool keep_gil = false) {
    if (!keep_gil) released_.emplace();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{50};

  void check_signals() {
    if (Clock::now() < next_check_) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next_check_ = Clock::now() + interval;
  }

  Clock::time_point next_check_ = Clock::now() + interval;
  InterruptionWatch watch_{[this] { check_signals(); }};
  std::optional<nb::gil_scoped_release> released_;
};

}  // namespace dagcut::python
