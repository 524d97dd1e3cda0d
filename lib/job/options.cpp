#include "dagcut/job/options.hpp"

#include <optional>
#include <set>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/partition/pass.hpp"
#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

using Names = std::set<std::string_view>;

/// Adds the strings of a list. Returns false if `list` is none.
bool add_names(const AttributeValue* list, Names& names) {
  if (const auto* strings = std::get_if<std::vector<std::string>>(list)) {
    names.insert_range(*strings);
    return true;
  }
  // Python's empty list has no type of element.
  return list != nullptr && *list == AttributeValue(std::vector<std::int64_t>{});
}

void require_known_constraint(std::span<const Backend> backends, std::string_view name) {
  Names known;
  for (const Backend& backend : backends) {
    for (const auto& property : backend.properties) {
      if (property) add_names(property->attributes.find(constraints_attribute), known);
    }
  }
  if (name.empty() || known.contains(name)) return;
  const auto nearest = nearest_name(name, known);
  throw Error(
      fmt::format("there is no constraint {} to relax", in_quotes(name)),
      nearest ? "the nearest name is " + in_quotes(*nearest) : "the backends have no constraints");
}

}  // namespace

void require_known_options(std::span<const Backend> backends, const Attributes& options) {
  Names known;
  for (const Backend& backend : backends) {
    if (!add_names(backend.attributes.find(options_attribute), known)) return;
  }
  const auto* relaxed = std::get_if<std::string>(options.find(relax_option));
  if (relaxed != nullptr && !known.contains(relax_option)) {
    require_known_constraint(backends, *relaxed);
  }
  known.insert({"device", "training", refine_option, relax_option, profile_option});
  for (const auto& [key, value] : options) {
    if (known.contains(key)) continue;
    throw Error(
        "no backend has the option " + in_quotes(key),
        fmt::format("the nearest name is {}; all are: {}", in_quotes(*nearest_name(key, known)),
                    printable(fmt::to_string(fmt::join(known, ", ")))));
  }
}

}  // namespace dagcut
