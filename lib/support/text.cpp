#include "dagcut/support/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <format>

#include <fmt/format.h>

namespace dagcut {

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
  // The debug format knows Unicode. It also escapes quotes and backslashes, which are harmless.
  std::string result;
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find_first_of("\"\\"), text.size());
    const std::string escaped = std::format("{:?}", text.substr(0, plain));
    result.append(escaped, 1, escaped.size() - 2);
    result += text.substr(plain, 1);
    text.remove_prefix(std::min(plain + 1, text.size()));
  }
  return result;
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(name.substr(0, longest)),
                     name.size() > longest ? "..." : "");
}

std::string with_commas(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string readable_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::string_view prefixes = "kMGTPE";
  auto amount = static_cast<double>(bytes) / 1000;
  std::size_t prefix = 0;
  for (; amount >= 999.95; ++prefix) amount /= 1000;
  return fmt::format("{:.1f} {}B", amount, prefixes[prefix]);
}

std::string readable_time(double seconds) {
  constexpr std::array units{"s", "ms", "us", "ns"};
  std::size_t unit = 0;
  for (; seconds != 0 && std::abs(seconds) < 0.9995 && unit + 1 < units.size(); ++unit) {
    seconds *= 1000;
  }
  const double size = std::abs(seconds);
  const int decimals = size == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", seconds, decimals, units[unit]);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t window = 64;
  a.remove_prefix(a.size() - std::min(a.size(), window));
  b.remove_prefix(b.size() - std::min(b.size(), window));
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::array<std::array<std::size_t, window + 1>, 3> rows{};
  for (std::size_t i = 0; i <= a.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i + 2) % 3];
    const auto& two_above = rows[(i + 1) % 3];
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return rows[a.size() % 3][b.size()];
}

}  // namespace dagcut
