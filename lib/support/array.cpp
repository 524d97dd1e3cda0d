#include "dagcut/support/array.hpp"

#include <sys/mman.h>

namespace dagcut::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

bool is_large(std::size_t bytes) { return bytes >= huge_page / 2; }

std::size_t whole_pages(std::size_t bytes) { return (bytes + huge_page - 1) & ~(huge_page - 1); }

}  // namespace

void* allocate_array(std::size_t bytes) {
  if (!is_large(bytes)) return ::operator new(bytes);
  void* memory = ::operator new(whole_pages(bytes), std::align_val_t{huge_page});
#ifdef MADV_HUGEPAGE
  ::madvise(memory, whole_pages(bytes), MADV_HUGEPAGE);  // Only a hint: failure costs speed.
#endif
  return memory;
}

void free_array(void* memory, std::size_t bytes) noexcept {
  if (is_large(bytes)) {
    ::operator delete(memory, std::align_val_t{huge_page});
  } else {
    ::operator delete(memory);
  }
}

}  // namespace dagcut::detail
