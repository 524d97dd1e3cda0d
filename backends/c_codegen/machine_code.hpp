#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace dagcut::c_codegen {

/// The bytes of a shared library built from `source` by the C compiler: the words of `CC`, or else
/// `cc`. No shell is involved. Throws Error with the start of the compiler's output.
[[nodiscard]] std::string build_library(std::string_view source);

/// A shared library, loaded from its bytes with no file or folder.
class LoadedLibrary {
 public:
  /// Throws Error.
  explicit LoadedLibrary(std::string_view bytes);

  /// Throws Error if there is none of that name.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace dagcut::c_codegen
