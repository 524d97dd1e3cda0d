#pragma once

#include <cstdint>
#include <map>

#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/plan.hpp"
#include "dagcut/partition/property.hpp"
#include "dagcut/support/error.hpp"

namespace dagcut {

class GraphBuilder;

/// The replacements that differ from a plain fused node, by their subgraphs' serials.
using Replacements = std::map<std::uint32_t, Replacement>;

/// Offers subgraphs to a property's hooks, and checks the answers.
class Negotiator {
 public:
  explicit Negotiator(CreateProperty& property) : property_(property) {}

  /// If the answer is a Replacement, it is kept under `serial`. Throws Error if it is nonsense.
  [[nodiscard]] Decision offer(const Subgraph::Site& site, SubgraphId index, std::uint32_t serial);

  [[nodiscard]] Replacements take_replacements() && { return std::move(replacements_); }

 private:
  CreateProperty& property_;
  std::vector<Feed> feeds_;
  Replacements replacements_;
};

ValueId add_weight(GraphBuilder& builder, const Feed::Weight& weight);

/// The body of a fused node with these `feeds`, cut from `graph`. In `region`, the inputs are still
/// the subgraph's own, and there are no uses; its `arguments` are one for each feed.
[[nodiscard]] Graph rewired_body(const Graph& graph, Region region, Ports ports,
                                 const std::optional<std::vector<Feed>>& feeds);

/// The body that the fused node will have if `create` answers with `replacement`.
/// Throws Error if that is nonsense.
[[nodiscard]] Graph body_of(const Subgraph& subgraph, Ports ports, Replacement replacement);

/// `apply` for a plan that is known to fit, with replacements that a Negotiator has checked.
[[nodiscard]] Graph fuse(const Scopes& scopes, const Plan& plan, const Replacements& replacements);

/// Throws Error with the first fault that `verify` finds.
void require_fit(const Graph& graph, const Plan& plan);

/// Throws Error if `graph` has another fingerprint.
void require_fingerprint(const Graph& graph, std::uint64_t expected);

[[nodiscard]] Error missing_backend(const Plan& plan);

/// Whether a name can follow "dagcut." in a domain.
[[nodiscard]] bool is_backend_name(std::string_view name) noexcept;

}  // namespace dagcut
