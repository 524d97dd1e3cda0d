#pragma once

#include <functional>
#include <string>
#include <string_view>

// The pages of a mapped file count as memory in use once they have been read. So a reader that
// makes a copy of its weights would hold them twice, unless it lets the pages go.

namespace dagcut {

class InputFile;

/// Long work on a file should release its pages in steps of this size.
inline constexpr std::size_t release_step = std::size_t{4} << 20;

/// Lets go of the pages of `part`, which lies in `file`. They come back if they are read again.
/// Does nothing if `file` is null.
void release_pages(const InputFile* file, std::string_view part) noexcept;

/// Gives `part` to `read` in steps, and releases each.
void read_and_release(const InputFile* file, std::string_view part,
                      const std::function<void(std::string_view)>& read);

[[nodiscard]] std::string copy_and_release(const InputFile* file, std::string_view part);

}  // namespace dagcut
