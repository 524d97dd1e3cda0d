#include "dagcut/support/files.hpp"

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

namespace fs = std::filesystem;

Error cannot_read(int code) {
  return Error("cannot be read: " + std::generic_category().message(code), "check the path");
}

Error cannot_write(const fs::path& path, int code) {
  return Error(fmt::format("cannot write {}: {}", in_quotes(path.string()),
                           std::generic_category().message(code)),
               "choose a file in a folder that exists, is writable and has room");
}

/// Where a write to `path` lands, even through a link whose target does not exist yet.
fs::path resolve(const fs::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int i = 0; i < most_links && fs::is_symlink(target, error); ++i) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  target = fs::weakly_canonical(target, error);
  if (error) throw cannot_write(path, error.value());
  return target;
}

}  // namespace

InputFile::InputFile(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error)) throw Error("is not a regular file", "save it to a file first");
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw cannot_read(error.value());
  if (size == 0) return;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw cannot_read(errno);
  void* memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int code = errno;
  ::close(descriptor);
  if (memory == MAP_FAILED) throw cannot_read(code);
  contents_ = {static_cast<const char*>(memory), size};
}

InputFile::~InputFile() {
  if (!contents_.empty()) ::munmap(const_cast<char*>(&contents_.front()), contents_.size());
}

OutputFile::OutputFile(const fs::path& path, std::optional<fs::perms> permissions) : path_(path) {
  struct stat older{};
  const bool replaces = ::stat(path.c_str(), &older) == 0;
  if (replaces && !S_ISREG(older.st_mode)) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Renaming asks only for the right to change the folder.
    if (replaces && ::access(path.c_str(), W_OK) != 0) throw cannot_write(path, errno);
    path_ = resolve(path);
    std::random_device random;
    temporary_ = path_.parent_path() / fmt::format(".dagcut-{:08x}{:08x}.tmp", random(), random());
    const mode_t usual = permissions ? static_cast<mode_t>(*permissions) : 0666;
    const mode_t mode = replaces ? older.st_mode & 0777 : usual;
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ >= 0 && replaces) ::fchmod(descriptor_, mode);  // Past the umask.
  }
  if (descriptor_ < 0) throw cannot_write(path, errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw cannot_write(path_, errno);
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

OutputFile& Outputs::create(const fs::path& path, std::optional<fs::perms> permissions) {
  OutputFile& file = open_.emplace_back(path, permissions);
  if (!paths_.insert(file.path_).second) {
    open_.pop_back();
    throw Error(fmt::format("two outputs would both be {}", in_quotes(path.string())),
                "give each its own name");
  }
  return file;
}

void Outputs::close_all() {
  for (OutputFile& file : open_) {
    if (!file.temporary_.empty() && ::fdatasync(file.descriptor_) != 0) {
      throw cannot_write(file.path_, errno);
    }
  }
  for (OutputFile& file : open_) ::close(std::exchange(file.descriptor_, -1));
  closed_.splice(closed_.end(), open_);
}

void Outputs::protect(const fs::path& input) { protected_.insert(input); }

void Outputs::commit() {
  for (const fs::path& input : protected_) {
    if (!paths_.contains(resolve(input))) continue;
    throw Error(fmt::format("an output would overwrite the input {}", in_quotes(input.string())),
                "choose another name or folder");
  }
  close_all();
  // Whenever the process ends, no model is there without its weights.
  closed_.sort([&](const OutputFile& a, const OutputFile& b) {
    return copies.contains(a.path_) && !copies.contains(b.path_);
  });
  for (OutputFile& file : closed_) {
    if (!file.temporary_.empty() && ::rename(file.temporary_.c_str(), file.path_.c_str()) != 0) {
      throw cannot_write(file.path_, errno);
    }
    file.temporary_.clear();
  }
  *this = {};
}

}  // namespace dagcut
