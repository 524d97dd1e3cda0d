#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "dagcut/support/error.hpp"

namespace dagcut {

/// The values that were made for the most recently used keys. Safe to use from any thread.
template <class T>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `make` once for a key, however many threads ask, and holds up no other key meanwhile.
  /// An Error is kept like a value. After any other exception the next caller tries again.
  [[nodiscard]] std::shared_ptr<const T> get(const std::string& key,
                                             const std::function<T()>& make) {
    const std::shared_ptr<Entry> entry = entry_of(key);
    const std::scoped_lock lock(entry->making);
    if (!entry->value && !entry->error) {
      try {
        entry->value = std::make_shared<const T>(make());
      } catch (const Error&) {
        entry->error = std::current_exception();
      }
    }
    if (entry->error) std::rethrow_exception(entry->error);
    return entry->value;
  }

 private:
  struct Entry {
    std::uint64_t last_use = 0;
    std::mutex making;
    std::shared_ptr<const T> value;
    std::exception_ptr error;
  };

  std::shared_ptr<Entry> entry_of(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() == capacity_) {
        entries_.erase(std::ranges::min_element(
            entries_, {}, [](const auto& entry) { return entry.second->last_use; }));
      }
      found = entries_.emplace(key, std::make_shared<Entry>()).first;
    }
    found->second->last_use = ++uses_;
    return found->second;
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::uint64_t uses_ = 0;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace dagcut
