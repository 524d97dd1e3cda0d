#include "arguments.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <limits>
#include <ranges>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "dagcut/analysis/check_backend.hpp"
#include "dagcut/backends/op_set.hpp"
#include "dagcut/job/job.hpp"
#include "dagcut/job/load_backend.hpp"
#include "dagcut/job/options.hpp"
#include "dagcut/support/text.hpp"

#include "progress_line.hpp"

namespace dagcut::tool {
namespace {

/// One flag's value, which knows how to complain.
struct Value {
  std::string_view flag;
  std::string_view whole;
  std::string_view example;

  [[nodiscard]] UsageError malformed() const {
    return UsageError(fmt::format("{} cannot be {}", flag, in_quotes(whole)),
                      fmt::format("write it like {} {}", flag, example));
  }

  [[nodiscard]] std::int64_t number(std::string_view digits, std::int64_t least = 0) const {
    std::int64_t parsed = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), parsed);
    if (error != std::errc{} || end != digits.end() || parsed < least) throw malformed();
    return parsed;
  }

  /// The two sides of the '=' at `position`.
  [[nodiscard]] std::pair<std::string, std::string_view> sides(std::size_t position) const {
    if (position == 0 || position == std::string_view::npos) throw malformed();
    return {std::string(whole.substr(0, position)), whole.substr(position + 1)};
  }
};

std::optional<std::size_t> count_of(std::string_view flag, const Text& text, std::int64_t least) {
  return text.transform([&](const std::string& whole) {
    return static_cast<std::size_t>(Value{flag, whole, "10"}.number(whole, least));
  });
}

std::uint64_t bytes_of(const Value& value) {
  static constexpr auto units = std::to_array<std::pair<std::string_view, std::int64_t>>({
      {"", 1},
      {"B", 1},
      {"kB", 1'000},
      {"KB", 1'000},
      {"MB", 1'000'000},
      {"GB", 1'000'000'000},
      {"KiB", 1 << 10},
      {"MiB", 1 << 20},
      {"GiB", 1 << 30},
  });
  const std::string_view digits =
      value.whole.substr(0, value.whole.find_first_not_of("0123456789"));
  const std::int64_t count = value.number(digits);
  for (const auto& [unit, size] : units) {
    const bool fits = count <= std::numeric_limits<std::int64_t>::max() / size;
    if (value.whole.substr(digits.size()) == unit && fits) return count * size;
  }
  throw value.malformed();
}

/// The names in lists such as "Conv, Relu".
Texts names_in(const Texts& lists) {
  Texts names;
  for (const std::string& list : lists) {
    for (const auto piece : std::views::split(list, ',')) {
      const std::string_view name(piece);
      constexpr std::string_view blanks = " \t\r\n";
      const std::size_t first = name.find_first_not_of(blanks);
      if (first == std::string_view::npos) continue;
      names.emplace_back(name.substr(first, name.find_last_not_of(blanks) + 1 - first));
    }
  }
  return names;
}

Preparation preparation_of(const Arguments& arguments) {
  Preparation preparation{.fold_shapes = arguments.fold_shapes};
  for (const std::string& text : arguments.dims) {
    const Value value{"--dim", text, "batch=1"};
    const auto [name, size] = value.sides(text.rfind('='));
    preparation.dims[name] = value.number(size);
  }
  for (const std::string& text : arguments.shapes) {
    const Value value{"--shape", text, "image=1x3x224x224"};
    const auto [name, sizes] = value.sides(text.rfind('='));
    auto& shape = preparation.shapes[name] = {};
    for (const auto size : std::views::split(sizes, 'x')) {
      shape.push_back(value.number(std::string_view(size)));
    }
  }
  return preparation;
}

Limits limits_of(const Arguments& arguments) {
  Limits limits{.min_nodes = count_of("--min-nodes", arguments.min_nodes, 0).value_or(0),
                .max_nodes = count_of("--max-nodes", arguments.max_nodes, 1),
                .max_subgraphs = count_of("--max-subgraphs", arguments.max_subgraphs, 0),
                .pinned = arguments.pinned};
  if (arguments.max_weight_bytes) {
    limits.max_weight_bytes = bytes_of({"--max-weight-bytes", *arguments.max_weight_bytes, "64MB"});
  }
  if (limits.max_nodes && limits.min_nodes > *limits.max_nodes) {
    throw UsageError("--min-nodes is more than --max-nodes, so no subgraph could be made");
  }
  return limits;
}

Attributes options_of(const Arguments& arguments) {
  Attributes options;
  for (const std::string& text : arguments.options) {
    const auto [key, value] = Value{"--option", text, "KEY=VALUE"}.sides(text.find('='));
    options.set(key, parse_attribute_value(value));
  }
  return options;
}

void check_options(std::span<const Backend> backends, const Attributes& options) try {
  require_known_options(backends, options);
} catch (const Error& error) {
  throw UsageError(error.what(), std::string(error.help()));
}

}  // namespace

Choice choice_of(const Arguments& arguments) {
  Choice choice;
  choice.read.preparation = preparation_of(arguments);
  choice.read.format = arguments.format.value_or("");
  choice.read.types_file = arguments.types;
  choice.read.warn = [](std::string_view text) {
    print_clear_of_progress(stderr, fmt::format("warning: {}\n", text));
  };
  choice.pass.grouping = arguments.grouping.and_then(grouping_named);
  choice.pass.limits = limits_of(arguments);
  choice.pass.require_all = arguments.require_all;
  choice.pass.options = options_of(arguments);
  choice.compile = arguments.compile;
  if (!arguments.ops.empty()) choice.backends.push_back(only_operators(names_in(arguments.ops)));
  if (!arguments.except_ops.empty()) {
    choice.backends.push_back(all_operators_except(names_in(arguments.except_ops)));
  }
  for (const std::string& name : arguments.backends) choice.backends.push_back(load_backend(name));
  check_options(choice.backends, choice.pass.options);
  return choice;
}

CheckOptions check_options_of(const Arguments& arguments) {
  CheckOptions check{.options = options_of(arguments)};
  if (!check.options.empty())
    check_options(std::array{load_backend(arguments.backend)}, check.options);
  check.seed = count_of("--seed", arguments.seed, 0).value_or(check.seed);
  check.random_graphs = count_of("--graphs", arguments.graphs, 0).value_or(check.random_graphs);
  return check;
}

}  // namespace dagcut::tool
