#include "dagcut/analysis/advice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <typeinfo>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/analysis/explanation.hpp"
#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/paths.hpp"
#include "partition/rehearsal.hpp"
#include "partition/skipping.hpp"

namespace dagcut {
namespace {

/// Sorted.
using Operators = std::vector<std::string>;

/// Whether an entry of a list, such as "Gelu" or "com.microsoft.Gelu", is about this operator.
bool is_about(std::string_view entry, std::string_view op) {
  return entry == op || (entry.ends_with(op) && entry[entry.size() - op.size() - 1] == '.');
}

/// Null for a class derived from it, which may have hooks and state that a copy would lose.
const RepertoireProperty* as_plain_repertoire(const Property& property) {
  const auto* repertoire = dynamic_cast<const RepertoireProperty*>(&property);
  return typeid(property) == typeid(RepertoireProperty) ? repertoire : nullptr;
}

/// Adds `op` to the list, or takes it off a list of exceptions. Returns whether that is a change.
bool list(OperatorSet& set, const std::string& op) {
  if (set.all_but) {
    return std::erase_if(set.names, [&](const std::string& name) { return is_about(name, op); }) >
           0;
  }
  if (std::ranges::contains(set.names, op)) return false;
  set.names.push_back(op);
  return true;
}

/// A backend's last create property, which is the one that would accept more.
struct Taker {
  std::size_t backend = 0;
  std::size_t position = 0;
  PassIndex pass{};
  /// The operators on the host that it does not accept.
  std::set<std::string, std::less<>> refused{};
};

class Advisor {
 public:
  Advisor(const Explanation& explanation, std::span<const Backend> backends,
          const PassOptions& options, const ModelFunctions& functions)
      : explanation_(explanation),
        backends_(backends),
        options_(options),
        functions_(functions),
        graph_(*explanation.partition->source),
        now_(explanation.summary().subgraphs) {
    find_takers();
    for (Taker& taker : takers_) find_refused(taker);
  }

  Advice run() && {
    advise_on_operators();
    advise_on_combinations();
    advise_on_constraints();
    const auto rank = [](const auto& piece) { return std::pair(piece.subgraphs, ~piece.nodes); };
    std::ranges::stable_sort(advice_.operators, {}, rank);
    std::ranges::stable_sort(advice_.relaxations, {}, rank);
    std::ranges::stable_sort(advice_.combinations, {}, [](const Advice::Acceptance& piece) {
      return std::pair(piece.subgraphs, piece.operators.size());
    });
    return std::move(advice_);
  }

 private:
  [[nodiscard]] Property& property_of(const Taker& taker) const {
    return *backends_[taker.backend].properties[taker.position];
  }

  void find_takers() {
    for (std::size_t i = 0; i < backends_.size(); ++i) {
      const auto& properties = backends_[i].properties;
      for (std::size_t position = 0; position < properties.size(); ++position) {
        const Property& property = *properties[position];
        if (!runs(backends_[i], property, options_.options)) continue;
        if (dynamic_cast<const CreateProperty*>(&property) == nullptr) continue;
        if (!takers_.empty() && takers_.back().backend == i) takers_.pop_back();
        takers_.emplace_back(i, position, creators_.add(&property));
        last_never_refuses_ =
            typeid(property) == typeid(CreateProperty) || as_plain_repertoire(property) != nullptr;
      }
    }
    if (creators_.size() != explanation_.passes.size()) {
      throw Error("the backends and options are not those that gave the explanation");
    }
  }

  void find_refused(Taker& taker) const {
    if (const RepertoireProperty* plain = as_plain_repertoire(property_of(taker))) {
      const OperatorSet& set = plain->repertoire().operators;
      for (const std::string& op : std::views::keys(explanation_.summary().host_operators)) {
        if (OperatorSet changed{set.names, set.all_but}; list(changed, op))
          taker.refused.insert(op);
      }
      if (!set.all_but) return;
    }
    for (const NodeIndex node : explanation_.running_order) {
      const NodeAccount& account = explanation_.nodes[node];
      if (account.place != Place::host || taker.refused.contains(explanation_.op(node))) continue;
      const auto own = std::ranges::find(account.refusals, taker.pass, &Refusal::pass);
      if (own != account.refusals.end() && is_unwanted(taker, account, own->reason.kind)) {
        taker.refused.insert(explanation_.op(node));
      }
    }
  }

  /// Whether selectors said no to a node, or would have had they been asked.
  [[nodiscard]] bool is_unwanted(const Taker& taker, const NodeAccount& node,
                                 ReasonKind kind) const {
    using enum ReasonKind;
    const GraphView view(graph_.scopes[node.scope].graph, graph_.mirrors[node.scope]);
    if (as_plain_repertoire(property_of(taker)) != nullptr) {
      const Traits traits = view[node.id].traits();
      return traits.has_bodies && !traits.open_bodies;
    }
    if (kind == body || kind == custom_body || kind == pinned || kind == projection) {
      return !property_of(taker).make_selector()->select(view[node.id]);
    }
    return kind == not_listed || kind == constraint || kind == pattern_incomplete || kind == cycle;
  }

  /// Nothing if the change cannot be priced, which is no reason to withhold the other advice.
  std::optional<std::size_t> attempt(const std::string& change, const auto& count) {
    try {
      return count();
    } catch (const BackendError& error) {
      if (!explanation_.summary().estimate) throw;
      advice_.failures.push_back(fmt::format("{}: {}", printable(change), error.what()));
      return std::nullopt;
    }
  }

  [[nodiscard]] std::size_t count_accepting(const Taker& taker, const Operators& operators) const {
    std::vector<Backend> backends(std::from_range, backends_);
    Backend& backend = backends[taker.backend];
    auto& property = backend.properties[taker.position];
    Operators supposed = operators;
    if (const RepertoireProperty* plain = as_plain_repertoire(*property)) {
      Repertoire repertoire = plain->repertoire();
      std::erase_if(supposed, [&](const std::string& op) {
        return list(repertoire.operators, op) || !taker.refused.contains(op);
      });
      for (const std::string& op : operators) {
        std::erase_if(backend.operators,
                      [&](const std::string& name) { return is_about(name, op); });
      }
      backend.operators.append_range(operators_in(repertoire));
      auto wider = std::make_shared<RepertoireProperty>(plain->name, std::move(repertoire));
      static_cast<CreateProperty&>(*wider) = *plain;
      property = std::move(wider);
    }
    backend.operators.append_range(supposed);
    const Supposition supposition{property.get(), supposed, last_never_refuses_};
    if (std::ranges::find_first_of(operators, functions_.names) == operators.end()) {
      return count_subgraphs(graph_, backends, options_, supposition);
    }
    return count_subgraphs(MirroredScopes(functions_.load(backends)), backends, options_,
                           supposition);
  }

  [[nodiscard]] std::size_t on_host(const std::string& op) const {
    const auto& counts = explanation_.summary().host_operators;
    return counts.contains(op) ? counts.at(op) : 0;
  }

  /// By the backend that does best with them. Nothing if each accepts them already.
  const std::optional<Advice::Acceptance>& accept(const Operators& operators) {
    const auto [entry, is_new] = tried_.try_emplace(operators);
    auto& best = entry->second;
    if (!is_new) return best;
    for (const Taker& taker : takers_) {
      const auto is_news = [&](const auto& op) {
        return taker.refused.contains(op) || on_host(op) == 0;
      };
      if (!std::ranges::all_of(operators, is_news)) continue;
      const auto count = attempt(fmt::format("accept {}", fmt::join(operators, ", ")),
                                 [&] { return count_accepting(taker, operators); });
      if (!count || (best && best->subgraphs <= *count)) continue;
      best = {
          .operators = operators, .backend = backends_[taker.backend].name, .subgraphs = *count};
      for (const std::string& op : operators) best->nodes += on_host(op);
    }
    return best;
  }

  std::size_t saving(const Operators& operators) {
    const auto& piece = accept(operators);
    return piece ? now_ - std::min(now_, piece->subgraphs) : 0;
  }

  void advise_on_operators() {
    const auto& operators = explanation_.summary().host_operators;
    Activity activity("Trying operators", operators.size());
    for (const std::string& op : std::views::keys(operators)) {
      if (const auto& piece = accept({op})) advice_.operators.push_back(*piece);
      activity.step();
    }
    // An inlined function is not on the host, so it is worth a word only if listing it helps.
    if (now_ < 2) return;
    for (const std::string& name : std::views::take(functions_.names, limits::advised_functions)) {
      if (on_host(name) == 0 && saving({name}) > 0) advice_.operators.push_back(*accept({name}));
    }
  }

  /// The operators that alone force a gap, commonest first; then pairs and triples of the best.
  [[nodiscard]] std::vector<Operators> promising_combinations() const {
    std::map<Operators, std::size_t> gaps_forced;
    for (const auto& gap : forced_gaps(explanation_)) {
      std::set<std::string_view> ops;
      for (const Stop stop : gap) {
        const auto* node = std::get_if<NodeIndex>(&stop);
        if (node != nullptr && ops.size() <= 3) ops.insert(explanation_.op(*node));
      }
      if (ops.size() == 2 || ops.size() == 3) ++gaps_forced[Operators(ops.begin(), ops.end())];
    }
    std::vector<Operators> found(std::from_range, std::views::keys(gaps_forced));
    std::ranges::stable_sort(found, std::greater{},
                             [&](const auto& ops) { return gaps_forced.at(ops); });

    auto best = advice_.operators;
    std::ranges::stable_sort(best, {}, &Advice::Acceptance::subgraphs);
    const auto name = [&](std::size_t i) { return best[i].operators.front(); };
    std::vector<Operators> triples;
    for (std::size_t i = 0; i < best.size() && found.size() < limits::combination_trials; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        found.push_back({name(i), name(j)});
        for (std::size_t k = 0; k < j; ++k) triples.push_back({name(i), name(j), name(k)});
      }
    }
    found.append_range(triples);
    for (Operators& ops : found) std::ranges::sort(ops);
    return found;
  }

  bool is_more_than_its_parts(const Operators& operators) {
    return saving(operators) > 0 && std::ranges::all_of(operators, [&](const std::string& one) {
             Operators others = operators;
             std::erase(others, one);
             return saving(operators) > saving({one}) + saving(others);
           });
  }

  void advise_on_combinations() {
    if (now_ < 2 || advice_.operators.size() < 2) return;
    const std::size_t budget =
        tried_.size() + std::clamp(limits::combination_nodes / explanation_.nodes.size(),
                                   limits::combination_trials / 16, limits::combination_trials);
    const Activity activity("Trying combinations");
    std::set<Operators> seen;
    for (const Operators& operators : promising_combinations()) {
      if (tried_.size() >= budget) break;
      if (seen.insert(operators).second && is_more_than_its_parts(operators)) {
        advice_.combinations.push_back(*accept(operators));
      }
    }
  }

  void advise_on_constraints() {
    if (options_.options.has(relax_option)) return;  // It waives one constraint only.
    struct Failing {
      std::size_t nodes = 0;
      NodeIndex last = none<NodeIndex>;
      bool is_heeded = false;
    };
    std::map<std::string, Failing> failing;
    for (const NodeIndex node : explanation_.running_order) {
      if (explanation_.nodes[node].place != Place::host) continue;
      for (const auto& [pass, reason] : explanation_.nodes[node].refusals) {
        if (reason.constraint.empty() || pass == none<PassIndex>) continue;
        Failing& entry = failing[reason.constraint];
        entry.nodes += std::exchange(entry.last, node) != node ? 1 : 0;
        entry.is_heeded |= dynamic_cast<const RepertoireProperty*>(creators_[pass]) != nullptr;
      }
    }
    Activity activity("Relaxing constraints", failing.size());
    PassOptions relaxed = options_;
    for (const auto& [name, entry] : failing) {
      relaxed.options.set(relax_option, name);
      const auto count = attempt("relax " + name, [&] {
        return count_subgraphs(graph_, backends_, relaxed,
                               {.last_never_refuses = last_never_refuses_});
      });
      if (count && (entry.is_heeded || *count != now_)) {
        advice_.relaxations.emplace_back(name, entry.nodes, *count);
      }
      activity.step();
    }
  }

  const Explanation& explanation_;
  std::span<const Backend> backends_;
  const PassOptions& options_;
  const ModelFunctions& functions_;
  MirroredScopes graph_;
  std::size_t now_;
  IdMap<PassIndex, const Property*> creators_;
  std::vector<Taker> takers_;
  bool last_never_refuses_ = false;
  std::map<Operators, std::optional<Advice::Acceptance>> tried_;
  Advice advice_;
};

}  // namespace

Advice advise(const Explanation& explanation, std::span<const Backend> backends,
              const PassOptions& options, const ModelFunctions& functions) {
  std::ranges::for_each(backends, validate);
  return Advisor(explanation, backends, options, functions).run();
}

}  // namespace dagcut
