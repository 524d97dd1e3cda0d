#include "runtime/cache_folder.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

namespace dagcut {
namespace {

namespace fs = std::filesystem;

// An entry is the signature, its key, the digest of the saved kernel, and the saved kernel.
constexpr std::string_view signature = "DAGCUTK1";
constexpr std::size_t header_bytes = signature.size() + 2 * sizeof(Digest);
constexpr std::string_view extension = ".kernel";

std::string header_for(const Digest& key, std::string_view saved) {
  return std::string(signature).append_range(key).append_range(digest_of(saved));
}

std::string name_of(const Digest& key) {
  return fmt::format("{:02x}{}", fmt::join(key, ""), extension);
}

/// Entries, finished or not. The folder may hold other files too, and those are never touched.
bool is_ours(std::string_view name) {
  const std::size_t digits = name.find_first_not_of("0123456789abcdef");
  return digits == 2 * sizeof(Digest) && name.substr(digits).starts_with(extension);
}

/// An open file or folder. It is checked once it is open, so it cannot be swapped in between.
class PrivateFile {
 public:
  PrivateFile(int folder, const char* name, int flags)
      : descriptor_(::openat(folder, name, flags | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR)),
        usable_(descriptor_ >= 0 && ::fstat(descriptor_, &status_) == 0 &&
                status_.st_uid == ::geteuid() && (status_.st_mode & (S_IWGRP | S_IWOTH)) == 0) {}
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  ~PrivateFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  explicit operator bool() const noexcept { return usable_; }
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return status_.st_size; }

  /// Calls `::read` or `::write` until all of `bytes` is done, and returns whether it is.
  [[nodiscard]] bool transfer(auto call, auto& bytes) const {
    for (std::span rest(bytes); !rest.empty();) {
      const ssize_t done = call(descriptor_, rest.data(), rest.size());
      if (done <= 0) return false;
      rest = rest.subspan(static_cast<std::size_t>(done));
    }
    return true;
  }

 private:
  int descriptor_;
  struct stat status_{};
  bool usable_;
};

/// Unlike `create_directories`, this never leaves a new folder open to others.
void make_private_folders(const fs::path& path) {
  for (fs::path so_far; const fs::path& part : path) ::mkdir((so_far /= part).c_str(), S_IRWXU);
}

struct Listed {
  std::pair<std::time_t, long> last_use;
  std::string name;
  std::uint64_t bytes;

  friend auto operator<=>(const Listed&, const Listed&) = default;
};

std::vector<Listed> list_entries(const fs::path& path, int folder) {
  std::vector<Listed> entries;
  std::error_code error;
  for (fs::directory_iterator file(path, error); file != std::default_sentinel;
       file.increment(error)) {
    std::string name = file->path().filename();
    struct stat status{};
    if (is_ours(name) && ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.emplace_back(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
                           std::move(name), status.st_size);
    }
  }
  return entries;
}

}  // namespace

std::optional<std::string> CacheFolder::read(const Digest& key) const {
  const PrivateFile folder(AT_FDCWD, path_.c_str(), O_DIRECTORY);
  if (!folder) return std::nullopt;
  const PrivateFile file(folder.descriptor(), name_of(key).c_str(), O_RDONLY | O_NOFOLLOW);
  if (!file || file.size() < header_bytes || file.size() > max_bytes_) return std::nullopt;
  std::string header(header_bytes, '\0');
  std::string saved(file.size() - header_bytes, '\0');
  if (!file.transfer(::read, header) || !file.transfer(::read, saved) ||
      header != header_for(key, saved)) {
    return std::nullopt;
  }
  ::futimens(file.descriptor(), nullptr);
  return saved;
}

void CacheFolder::write(const Digest& key, std::string_view saved) {
  const std::uint64_t bytes = header_bytes + saved.size();
  if (bytes > max_bytes_) return;
  make_private_folders(path_);
  const PrivateFile folder(AT_FDCWD, path_.c_str(), O_DIRECTORY);
  if (!folder) return;
  const int at = folder.descriptor();
  const std::string name = name_of(key);
  const std::string draft = fmt::format("{}.{:08x}", name, std::random_device{}());
  const std::string header = header_for(key, saved);
  const PrivateFile file(at, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (file && file.transfer(::write, header) && file.transfer(::write, saved) &&
      ::renameat(at, draft.c_str(), at, name.c_str()) == 0) {
    account_for(at, bytes);
  } else {
    ::unlinkat(at, draft.c_str(), 0);
  }
}

// Measuring takes time linear in the entries. Each measurement leaves a sixteenth of the room
// free, and the next is due when that is used up. It also bounds what other processes add unseen.
void CacheFolder::account_for(int folder, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes <= allowance_) {
    allowance_ -= bytes;
    return;
  }
  std::vector<Listed> entries = list_entries(path_, folder);
  std::ranges::sort(entries);
  std::uint64_t total = 0;
  for (const Listed& entry : entries) total += entry.bytes;
  const std::uint64_t margin = max_bytes_ / 16;
  const std::uint64_t target = std::max(max_bytes_ - margin, bytes);
  for (auto oldest = entries.begin(); total > target; ++oldest) {
    ::unlinkat(folder, oldest->name.c_str(), 0);
    total -= oldest->bytes;
  }
  allowance_ = std::min(margin, max_bytes_ - total);
}

}  // namespace dagcut
