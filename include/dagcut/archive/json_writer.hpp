#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dagcut {

/// Writes JSON text from left to right, placing commas and line ends itself.
///
///     JsonWriter json;
///     json.begin_object().member("nodes", 3).member("operators", names).end_object();
///     std::string text = std::move(json).finish();
///
/// Any string gives valid JSON that is safe to print: control characters are escaped, and bytes
/// that are not UTF-8 become U+FFFD. Infinities and NaN become null.
class JsonWriter {
 public:
  enum class Style : std::uint8_t {
    lines,     ///< Each member or element on a line of its own.
    one_line,  ///< With a space after each comma and colon.
    compact,   ///< With no spaces.
  };

  /// `indent` is the level at which the text will stand in another document.
  explicit JsonWriter(Style style = Style::lines, std::size_t indent = 0)
      : open_{{.style = style}}, indent_(indent) {}

  /// Without a style, an object or array takes that of the one around it.
  JsonWriter& begin_object(std::optional<Style> style = {}) { return begin('{', style); }
  JsonWriter& begin_array(std::optional<Style> style = {}) { return begin('[', style); }
  JsonWriter& end_object() { return end('}'); }
  JsonWriter& end_array() { return end(']'); }

  JsonWriter& key(std::string_view name);

  JsonWriter& null() { return raw("null"); }
  JsonWriter& value(std::string_view text);
  /// The shortest digits that read back exactly, with a point or an exponent.
  JsonWriter& value(double number);

  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return integer(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number});
    }
  }

  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }

  /// An array on one line.
  template <std::ranges::input_range Range>
    requires(!std::convertible_to<Range, std::string_view>)
  JsonWriter& value(Range&& range) {
    begin_array(open_.back().style == Style::compact ? Style::compact : Style::one_line);
    for (const auto& element : range) value(element);
    return end_array();
  }

  template <class T>
  JsonWriter& member(std::string_view name, T&& content) {
    return key(name).value(std::forward<T>(content));
  }

  /// A value that is valid JSON already.
  JsonWriter& raw(std::string_view json);

  /// What has been written so far.
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  /// The whole document, with a line end.
  [[nodiscard]] std::string finish() &&;

 private:
  struct Container {
    Style style = Style::lines;
    bool empty = true;
  };

  JsonWriter& begin(char bracket, std::optional<Style> style);
  JsonWriter& end(char bracket);
  JsonWriter& integer(std::int64_t number);
  JsonWriter& integer(std::uint64_t number);
  void separate();
  void new_line();

  std::string text_;
  /// The document itself, then each container that is not yet closed.
  std::vector<Container> open_;
  std::size_t indent_;
  bool separated_ = true;
};

}  // namespace dagcut
