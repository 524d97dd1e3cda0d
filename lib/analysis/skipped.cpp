#include "analysis/skipped.hpp"

#include <algorithm>
#include <set>

#include "dagcut/selectors/repertoire.hpp"

#include "partition/skipping.hpp"

namespace dagcut {
namespace {

/// The operators that a property might take, as far as one can tell without calling it.
class Reach {
 public:
  Reach(const Backend& backend, const Property& property)
      : names_(std::from_range, backend.operators), all_but_(names_.empty()) {
    const auto* own = dynamic_cast<const RepertoireProperty*>(&property);
    if (own == nullptr) return;
    const Repertoire& repertoire = own->repertoire();
    all_but_ = repertoire.operators.all_but;
    names_ = {std::from_range, all_but_ ? repertoire.operators.names : operators_in(repertoire)};
  }

  [[nodiscard]] bool has(const Operator& op) const {
    return (names_.contains(op.name) || names_.contains(qualified_name(op))) != all_but_;
  }

 private:
  std::set<std::string> names_;
  bool all_but_;
};

void refuse_within(const Reach& reach, const Reason& reason, Explanation& explanation) {
  for (NodeAccount& node : explanation.nodes) {
    if (node.place != Place::host || !reach.has(explanation.scopes[node.scope].graph.op(node.id)))
      continue;
    // All the properties of a skipped backend have the same reason.
    if (!node.refusals.empty() && node.refusals.front().reason == reason) continue;
    node.refusals.insert(node.refusals.begin(), {none<PassIndex>, reason});
  }
}

}  // namespace

void note_skipped(Explanation& explanation, std::span<const Backend> backends,
                  const Attributes& options) {
  for (const Backend& backend : std::views::reverse(backends)) {
    for (const auto& property : std::views::reverse(backend.properties)) {
      const auto reason = why_skipped(backend, *property, options);
      if (!reason || dynamic_cast<const CreateProperty*>(property.get()) == nullptr) continue;
      refuse_within(Reach(backend, *property), *reason, explanation);
    }
  }
}

}  // namespace dagcut
