#include "ort/settings.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

namespace dagcut::ort {
namespace {

constexpr std::string_view option_prefix = "option.";
constexpr std::string_view pin_prefix = "pin.";
constexpr auto documented_keys = std::to_array<std::string_view>(
    {"backend", "grouping", "journal", "max_nodes", "max_subgraphs", "max_weight_bytes",
     "min_nodes", "option.KEY", "pin.N", "threads"});

std::uint64_t count_in(const std::string& text) {
  const AttributeValue value = parse_attribute_value(text);
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr || *number < 0) throw Error(in_quotes(text) + " is not a count");
  return *number;
}

void set(Settings& settings, const std::string& key, const std::string& value) {
  Limits& limits = settings.pass.limits;
  if (key == "backend") {
    settings.backend = value;
  } else if (key == "grouping") {
    settings.pass.grouping = grouping_named(value);
    if (!settings.pass.grouping) {
      throw Error(in_quotes(value) + " is no grouping", "use fewest, connected or each");
    }
  } else if (key == "min_nodes") {
    limits.min_nodes = count_in(value);
  } else if (key == "max_nodes") {
    limits.max_nodes = count_in(value);
  } else if (key == "max_subgraphs") {
    limits.max_subgraphs = count_in(value);
  } else if (key == "max_weight_bytes") {
    limits.max_weight_bytes = count_in(value);
  } else if (key == "threads") {
    settings.threads = static_cast<int>(std::min<std::uint64_t>(count_in(value), INT_MAX));
  } else if (key.starts_with(pin_prefix)) {
    limits.pinned.push_back(value);
  } else if (key.starts_with(option_prefix)) {
    settings.pass.options.set(key.substr(option_prefix.size()), parse_attribute_value(value));
  } else if (key == second_try_key) {
    settings.second_try = true;
  } else if (key != journal_key) {
    throw Error("there is no such option",
                fmt::format("the known are {}", fmt::join(documented_keys, ", ")));
  }
}

}  // namespace

Settings read_settings(const ProviderOptions& options) {
  Settings settings;
  for (const auto& [key, value] : options) {
    try {
      set(settings, key, value);
    } catch (const Error& error) {
      throw error.at("provider option " + in_quotes(key));
    }
  }
  if (settings.backend.empty()) {
    throw Error("the provider has no backend",
                "set its option 'backend' to a name or to the path of a plugin");
  }
  return settings;
}

}  // namespace dagcut::ort
