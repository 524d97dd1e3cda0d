#include "dagcut/partition/backend.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

#include "partition/fusion.hpp"

namespace dagcut {
namespace {

std::string list_properties(const Backend& backend) {
  std::vector<std::string> names;
  for (const auto& property : backend.properties) {
    if (property) names.push_back(in_quotes(property->name));
  }
  return names.empty() ? "it has none"
                       : fmt::format("its properties are {}", fmt::join(names, ", "));
}

template <class T>
std::optional<T> least(std::optional<T> a, std::optional<T> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

}  // namespace

bool is_backend_name(std::string_view name) noexcept {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos;
}

Property& Backend::property(std::string_view property_name) const {
  for (const auto& property : properties) {
    if (property && property->name == property_name) return *property;
  }
  throw Error(fmt::format("backend {} has no property {}; {}", in_quotes(name),
                          in_quotes(property_name), list_properties(*this)));
}

void validate(const Backend& backend) {
  if (!is_backend_name(backend.name)) {
    throw Error(in_quotes(backend.name) + " cannot be a backend's name",
                "use letters, digits, '_' and '-'");
  }
  std::set<std::string_view> names;
  for (const auto& property : backend.properties) {
    if (!property)
      throw Error(fmt::format("backend {} has a null property", in_quotes(backend.name)));
    if (!names.insert(property->name).second) {
      throw Error(fmt::format("backend {} has two properties named {}; {}", in_quotes(backend.name),
                              in_quotes(property->name), list_properties(backend)));
    }
  }
}

Limits tightest(const Limits& a, const Limits& b) {
  Limits both{.min_nodes = std::max(a.min_nodes, b.min_nodes),
              .max_nodes = least(a.max_nodes, b.max_nodes),
              .max_weight_bytes = least(a.max_weight_bytes, b.max_weight_bytes),
              .max_subgraphs = least(a.max_subgraphs, b.max_subgraphs),
              .boundary_type = a.boundary_type ? a.boundary_type : b.boundary_type,
              .equal_devices = a.equal_devices || b.equal_devices,
              .pinned = a.pinned};
  both.pinned.append_range(b.pinned);
  if (a.boundary_type && b.boundary_type) {
    both.boundary_type = [first = a.boundary_type, second = b.boundary_type](const Type& type) {
      return first(type) && second(type);
    };
  }
  return both;
}

}  // namespace dagcut
