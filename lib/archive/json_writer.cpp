#include "dagcut/archive/json_writer.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/format.h>

namespace dagcut {
namespace {

namespace utf = boost::nowide::utf;

bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

/// Controls, line separators and direction overrides, which would act on a terminal.
bool needs_escape(utf::code_point c) {
  return c < 0xa0 || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/// Appends the first character of `text`, which is not plain, and returns its length.
std::size_t append_special(std::string& out, std::string_view text) {
  const auto* end = text.begin();
  const utf::code_point c = utf::utf_traits<char>::decode(end, text.end());
  if (c == utf::illegal || c == utf::incomplete) {
    out += "\\ufffd";
    return 1;
  }
  // MXNet and TVM know these escapes, but not the numbered ones.
  if (const auto known = std::string_view("\"\\\n\r\t").find(text.front());
      known != std::string_view::npos) {
    out += {'\\', "\"\\nrt"[known]};
  } else if (needs_escape(c)) {
    fmt::format_to(std::back_inserter(out), "\\u{:04x}", c);
  } else {
    out.append(text.begin(), end);
  }
  return static_cast<std::size_t>(end - text.begin());
}

}  // namespace

void JsonWriter::new_line() {
  text_ += '\n';
  text_.append(2 * indent_, ' ');
}

void JsonWriter::separate() {
  if (std::exchange(separated_, false)) return;
  Container& container = open_.back();
  const bool first = std::exchange(container.empty, false);
  if (!first) text_ += ',';
  if (container.style == Style::lines) new_line();
  if (container.style == Style::one_line && !first) text_ += ' ';
}

JsonWriter& JsonWriter::begin(char bracket, std::optional<Style> style) {
  separate();
  text_ += bracket;
  open_.push_back({.style = style.value_or(open_.back().style)});
  if (open_.back().style == Style::lines) ++indent_;
  return *this;
}

JsonWriter& JsonWriter::end(char bracket) {
  if (open_.back().style == Style::lines) {
    --indent_;
    if (!open_.back().empty) new_line();
  }
  open_.pop_back();
  text_ += bracket;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  if (open_.back().style != Style::compact) text_ += ' ';
  separated_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  text_ += '"';
  while (!text.empty()) {
    const std::string_view plain(text.begin(), std::ranges::find_if_not(text, is_plain));
    text_ += plain;
    text.remove_prefix(plain.size());
    if (!text.empty()) text.remove_prefix(append_special(text_, text));
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  const std::string digits = fmt::to_string(number);
  return raw(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

JsonWriter& JsonWriter::integer(std::int64_t number) {
  const fmt::format_int digits(number);
  return raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::integer(std::uint64_t number) {
  const fmt::format_int digits(number);
  return raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  text_ += json;
  return *this;
}

std::string JsonWriter::finish() && {
  text_ += '\n';
  return std::move(text_);
}

}  // namespace dagcut
