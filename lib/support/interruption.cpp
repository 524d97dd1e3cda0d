#include "dagcut/support/interruption.hpp"

#include <utility>

namespace dagcut {
namespace {

thread_local const InterruptionWatch* innermost = nullptr;

}  // namespace

InterruptionWatch::InterruptionWatch(std::function<void()> check) noexcept
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

InterruptionWatch::~InterruptionWatch() { innermost = outer_; }

void interruption_point() try {
  if (innermost != nullptr) innermost->check_();
} catch (...) {
  throw Interrupted{std::current_exception()};
}

}  // namespace dagcut
