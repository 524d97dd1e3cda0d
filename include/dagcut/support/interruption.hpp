#pragma once

#include <exception>
#include <functional>

namespace dagcut {

/// Unwinds a job that its caller gave up on. It is no std::exception, so that nothing on the way
/// takes it for a fault of the model or of a backend.
struct Interrupted {
  /// What the watch threw.
  std::exception_ptr cause;
};

/// While one lives, long jobs on its thread call `check` between nodes, regions and passes.
/// If that throws, the job throws Interrupted. It is called very often, so it must be quick.
/// Watches nest, and only the innermost is asked.
class InterruptionWatch {
 public:
  explicit InterruptionWatch(std::function<void()> check) noexcept;
  InterruptionWatch(const InterruptionWatch&) = delete;
  InterruptionWatch& operator=(const InterruptionWatch&) = delete;
  ~InterruptionWatch();

 private:
  friend void interruption_point();

  std::function<void()> check_;
  const InterruptionWatch* outer_;
};

/// Asks this thread's watch, if it has one. Any loop that may run long should call it.
void interruption_point();

}  // namespace dagcut
