#include "dagcut/graph/attributes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

std::string_view kind_of(const AttributeValue& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kinds{
      "a boolean",          "an integer",       "a float",           "a string",
      "a list of integers", "a list of floats", "a list of strings", "a tensor"};
  return kinds[value.index()];
}

bool same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

bool same(const Attribute& a, const Attribute& b) {
  if (a.name != b.name || a.value.index() != b.value.index()) return false;
  if (const auto* number = std::get_if<double>(&a.value)) {
    return same_bits(*number, std::get<double>(b.value));
  }
  if (const auto* numbers = std::get_if<std::vector<double>>(&a.value)) {
    return std::ranges::equal(*numbers, std::get<std::vector<double>>(b.value), same_bits);
  }
  return a.value == b.value;
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

void Attributes::set(std::string_view name, AttributeValue value) {
  const auto found = std::ranges::find(entries_, name, &Attribute::name);
  if (found == entries_.end()) {
    entries_.emplace_back(std::string(name), std::move(value));
  } else {
    found->value = std::move(value);
  }
}

bool Attributes::remove(std::string_view name) {
  return std::erase_if(entries_, [&](const Attribute& entry) { return entry.name == name; }) > 0;
}

const AttributeValue* Attributes::find(std::string_view name) const noexcept {
  const auto found = std::ranges::find(entries_, name, &Attribute::name);
  return found == entries_.end() ? nullptr : &found->value;
}

void Attributes::refuse(std::string_view name, const AttributeValue& wanted) const {
  const AttributeValue* found = find(name);
  if (found == nullptr) throw Error(fmt::format("{} is not set", in_quotes(name)));
  throw Error(fmt::format("{} must be {}, but is {}", in_quotes(name), kind_of(wanted),
                          printable(to_string(*found))));
}

bool operator==(const Attributes& a, const Attributes& b) { return std::ranges::equal(a, b, same); }

std::string to_string(const AttributeValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return to_string(held.type());
        } else if constexpr (std::is_same_v<T, std::string>) {
          return '"' + held + '"';
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

AttributeValue parse_attribute_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (const auto integer = parse_whole<std::int64_t>(text)) return *integer;
  if (const auto number = parse_whole<double>(text)) return *number;
  return std::string(text);
}

}  // namespace dagcut
