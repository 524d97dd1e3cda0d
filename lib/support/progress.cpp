#include "dagcut/support/progress.hpp"

#include <utility>

namespace dagcut {
namespace {

thread_local ProgressWatch* innermost = nullptr;

}  // namespace

ProgressWatch::ProgressWatch(std::function<void(const Progress&)> tell) noexcept
    : tell_(std::move(tell)), outer_(std::exchange(innermost, this)) {}

ProgressWatch::~ProgressWatch() { innermost = outer_; }

Activity::Activity(std::string_view literal, std::size_t total)
    : progress_{.activity = literal, .total = total} {
  if (innermost == nullptr || innermost->busy_) return;
  watch_ = innermost;
  watch_->tell_(progress_);
  watch_->busy_ = true;
}

Activity::~Activity() {
  if (watch_ != nullptr) watch_->busy_ = false;
}

void Activity::step() {
  ++progress_.done;
  if (watch_ != nullptr) watch_->tell_(progress_);
}

}  // namespace dagcut
