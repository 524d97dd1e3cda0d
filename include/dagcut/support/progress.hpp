#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace dagcut {

/// What a job is doing.
struct Progress {
  /// Such as "Reading the model". It is a literal, and never holds a user's text.
  std::string_view activity{};
  std::size_t done = 0;
  /// 0 if the activity has no steps to count.
  std::size_t total = 0;
};

/// While one lives, jobs on its thread tell it when an activity starts and when it takes a step.
/// A step is a whole pass or a whole file, never a node. Watches nest, and the innermost is told.
class ProgressWatch {
 public:
  explicit ProgressWatch(std::function<void(const Progress&)> tell) noexcept;
  ProgressWatch(const ProgressWatch&) = delete;
  ProgressWatch& operator=(const ProgressWatch&) = delete;
  ~ProgressWatch();

 private:
  friend class Activity;

  std::function<void(const Progress&)> tell_;
  ProgressWatch* outer_;
  bool busy_ = false;
};

/// Hold one around long work. One that starts inside another is part of that, and says nothing.
class Activity {
 public:
  explicit Activity(std::string_view literal, std::size_t total = 0);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  void step();

 private:
  /// Null if it says nothing.
  ProgressWatch* watch_ = nullptr;
  Progress progress_;
};

}  // namespace dagcut
