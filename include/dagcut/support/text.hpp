#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dagcut {

/// `text` made safe for a terminal: control characters, line ends, direction overrides and
/// bytes that are not UTF-8 become escapes.
[[nodiscard]] std::string printable(std::string_view text);

/// A user's name for a message: printable, in single quotes, and cut short if it is very long.
[[nodiscard]] std::string in_quotes(std::string_view name);

/// "1 node", "2 nodes", "1,024 nodes".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// "1,024".
[[nodiscard]] std::string with_commas(std::uint64_t count);

/// "512 B", "66.8 MB".
[[nodiscard]] std::string readable_bytes(std::uint64_t bytes);

/// "250 ns", "1.25 ms", "3.00 s".
[[nodiscard]] std::string readable_time(double seconds);

/// The edits that turn one name into the other, ignoring case. A swap of neighbours is one edit.
/// Only the last 64 bytes of each name count, which bounds the cost.
[[nodiscard]] std::size_t edit_distance(std::string_view a, std::string_view b);

/// The one of `known` that is closest to `name`; the first on a tie; nothing if there are none.
template <class Names>
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view name, Names&& known) {
  std::optional<std::string> nearest;
  std::size_t least = 0;
  for (const auto& candidate : known) {
    const std::size_t distance = edit_distance(name, candidate);
    if (!nearest || distance < least) {
      nearest.emplace(candidate);
      least = distance;
    }
  }
  return nearest;
}

}  // namespace dagcut
