#include "support/pages.hpp"

#include <cstdint>

#include <sys/mman.h>
#include <unistd.h>

namespace dagcut {
namespace {

/// Less is not worth a call to the kernel.
constexpr std::size_t least_released = 4096;

}  // namespace

void release_pages(const InputFile* file, std::string_view part) noexcept {
  if (file == nullptr || part.size() < least_released) return;
  static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t before = reinterpret_cast<std::uintptr_t>(part.data()) % page;
  ::madvise(const_cast<char*>(&part.front()) - before, before + part.size(), MADV_DONTNEED);
}

void read_and_release(const InputFile* file, std::string_view part,
                      const std::function<void(std::string_view)>& read) {
  for (std::size_t at = 0; at < part.size(); at += release_step) {
    read(part.substr(at, release_step));
    release_pages(file, part.substr(at, release_step));
  }
}

std::string copy_and_release(const InputFile* file, std::string_view part) {
  if (part.size() < least_released) return std::string(part);
  std::string copy;
  copy.reserve(part.size());
  read_and_release(file, part, [&](std::string_view piece) { copy += piece; });
  return copy;
}

}  // namespace dagcut
