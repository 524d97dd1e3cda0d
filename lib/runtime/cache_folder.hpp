#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/cache_key.hpp"

namespace dagcut {

/// Saved kernels, one file each. Entries may be machine code, so a folder or a file that someone
/// else owns or can write is not used. No fault of the file system is reported: it is only a miss.
///
/// Threads and processes need no lock to share it. An entry gets its name once it is complete,
/// and has a checksum against all other damage.
class CacheFolder {
 public:
  CacheFolder(std::filesystem::path path, std::uint64_t max_bytes)
      : path_(std::move(path)), max_bytes_(max_bytes) {}

  /// Counts as a use of the entry.
  [[nodiscard]] std::optional<std::string> read(const Digest& key) const;

  /// Makes the folder if there is none, and deletes the entries used longest ago if it is full.
  void write(const Digest& key, std::string_view saved);

 private:
  void account_for(int folder, std::uint64_t bytes);

  std::filesystem::path path_;
  std::uint64_t max_bytes_;
  std::mutex mutex_;
  /// What may be written before the folder is measured again.
  std::uint64_t allowance_ = 0;
};

}  // namespace dagcut
