#include "partition/pins.hpp"

#include <set>
#include <string_view>
#include <vector>

#include "dagcut/graph/scopes.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

std::vector<std::string> pins_of(std::span<const Backend> backends) {
  std::vector<std::string> pins;
  for (const Backend& backend : backends) {
    for (const auto& property : backend.properties) {
      if (const auto* creator = dynamic_cast<const CreateProperty*>(property.get()))
        pins.append_range(creator->limits.pinned);
    }
  }
  return pins;
}

std::optional<UnknownNodes> unknown_nodes(const Graph& graph, std::span<const std::string> names) {
  if (names.empty()) return std::nullopt;
  std::vector<std::string_view> known;
  for (const Scope& scope : Scopes(graph)) {
    for (const NodeId node : scope.graph.nodes()) {
      known.push_back(scope.graph.name(node));
      for (const ValueId value : scope.graph.outputs(node))
        known.push_back(scope.graph.name(value));
    }
  }
  std::erase(known, std::string_view{});
  std::set<std::string_view> missing(std::from_range, names);
  for (const std::string_view name : known) missing.erase(name);
  if (missing.empty()) return std::nullopt;
  return UnknownNodes{.count = missing.size(),
                      .first = std::string(*missing.begin()),
                      .nearest = nearest_name(*missing.begin(), known)};
}

}  // namespace dagcut
