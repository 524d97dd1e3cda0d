#include "setting.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

namespace dagcut::backend_file {
namespace {

template <class T>
const T& held(const Setting& setting, std::string_view wanted) {
  if (const T* value = std::get_if<T>(&setting.value)) return *value;
  setting.refuse_type(wanted);
}

std::string suggest(std::string_view name, std::span<const std::string_view> known) {
  return fmt::format("the nearest valid name is {}; all are: {}",
                     in_quotes(*nearest_name(name, known)), fmt::join(known, ", "));
}

}  // namespace

bool Setting::boolean() const { return held<bool>(*this, "true or false"); }

std::int64_t Setting::integer(std::int64_t least) const {
  const std::int64_t found = held<std::int64_t>(*this, "an integer");
  if (found < least) refuse(fmt::format("must be at least {}, but is {}", least, found));
  return found;
}

double Setting::number() const {
  if (is<std::int64_t>()) return static_cast<double>(integer());
  const double found = held<double>(*this, "a number");
  if (std::isnan(found)) refuse("must be a number, but is nan");
  return found;
}

const std::string& Setting::string() const { return held<std::string>(*this, "a string"); }

std::size_t Setting::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, string());
  if (found == names.end()) refuse("cannot be " + in_quotes(string()), suggest(string(), names));
  return found - names.begin();
}

std::span<const Setting> Setting::items() const noexcept {
  const auto* list = std::get_if<List>(&value);
  return list != nullptr ? std::span(list->items) : std::span(this, 1);
}

std::span<const Setting> Setting::entries() const { return held<Table>(*this, "a table").entries; }

void Setting::allow_only(std::initializer_list<std::string_view> known) const {
  for (const Setting& entry : entries()) {
    if (std::ranges::contains(known, entry.key)) continue;
    entry.refuse(Error("unknown key " + in_quotes(entry.path), suggest(entry.key, known)));
  }
}

const Setting* Setting::find(std::string_view name) const {
  const auto all = entries();
  const auto found = std::ranges::find(all, name, &Setting::key);
  return found == all.end() ? nullptr : &*found;
}

const Setting& Setting::at(std::string_view name) const {
  if (const Setting* entry = find(name)) return *entry;
  refuse(Error(
      fmt::format("{} needs the key '{}'", path.empty() ? "the file" : in_quotes(path), name)));
}

bool Setting::flag(std::string_view name) const {
  const Setting* entry = find(name);
  return entry != nullptr && entry->boolean();
}

void Setting::refuse(std::string_view complaint, const std::string& help) const {
  refuse(Error(fmt::format("{} {}", in_quotes(path), complaint), help));
}

void Setting::refuse(const Error& error) const { throw error.at(fmt::format("line {}", line)); }

void Setting::refuse_type(std::string_view wanted, const std::string& help) const {
  static constexpr std::array<std::string_view, std::variant_size_v<decltype(value)>> kinds{
      "a boolean", "an integer", "a float", "a string", "a list", "a table", "a date or time"};
  refuse(fmt::format("must be {}, but is {}", wanted, kinds[value.index()]), help);
}

}  // namespace dagcut::backend_file
