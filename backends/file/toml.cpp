// The only file that sees toml++.

#include <algorithm>
#include <utility>

#define TOML_ENABLE_FORMATTERS 0
#include <fmt/format.h>
#include <toml++/toml.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "setting.hpp"

namespace dagcut::backend_file {
namespace {

/// Fills in `setting`, whose key and line are set.
void convert(const toml::node& node, Setting& setting, std::size_t depth) {
  if (depth > limits::backend_file_depth) {
    setting.refuse(fmt::format("is nested more than {} deep", limits::backend_file_depth));
  }
  if (const toml::table* table = node.as_table()) {
    auto& entries = setting.value.emplace<Setting::Table>().entries;
    // Every entry repeats the path, so a huge key must not be carried along.
    const std::string prefix = depth == 0 ? "" : setting.path.substr(0, 256) + '.';
    for (const auto& [key, entry] : *table) {
      const std::string name(key.str());
      convert(entry, entries.emplace_back(false, name, prefix + name, key.source().begin.line),
              depth + 1);
    }
    std::ranges::stable_sort(entries, {}, &Setting::line);
  } else if (const toml::array* array = node.as_array()) {
    auto& items = setting.value.emplace<Setting::List>().items;
    for (const toml::node& item : *array) {
      convert(item,
              items.emplace_back(false, "", setting.path.substr(0, 256), item.source().begin.line),
              depth + 1);
    }
  } else if (const auto* boolean = node.as_boolean()) {
    setting.value = boolean->get();
  } else if (const auto* integer = node.as_integer()) {
    setting.value = integer->get();
  } else if (const auto* number = node.as_floating_point()) {
    setting.value = number->get();
  } else if (const auto* string = node.as_string()) {
    setting.value = string->get();
  } else {
    setting.value = Setting::Date{};
  }
}

}  // namespace

Setting parse_toml(std::string_view text) {
  // toml++ recurses once for each part of a dotted key, and sets no limit of its own.
  if (text.size() > limits::backend_file_bytes ||
      std::cmp_greater(std::ranges::count(text, '.'), limits::backend_file_dots)) {
    throw Error(fmt::format("a backend file may have at most {} and {}",
                            counted(limits::backend_file_bytes, "byte"),
                            counted(limits::backend_file_dots, "dot")),
                "check that this is a backend file, or split it into several backends");
  }
  try {
    Setting top;
    convert(toml::parse(text), top, 0);
    return top;
  } catch (const toml::parse_error& error) {
    throw Error(
        fmt::format("line {}: {}", error.source().begin.line, printable(error.description())),
        "a backend file is TOML, in UTF-8");
  }
}

}  // namespace dagcut::backend_file
