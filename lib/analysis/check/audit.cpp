#include "analysis/check/audit.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "dagcut/graph/scopes.hpp"
#include "dagcut/support/text.hpp"

#include "partition/selection.hpp"

namespace dagcut::check {
namespace {

/// A selector that answers at random agrees with itself this often by a chance of 1 in 2^16.
constexpr int second_opinions = 16;

std::string_view in_words(bool answer) { return answer ? "yes" : "no"; }

class AuditedSelector final : public Selector {
 public:
  AuditedSelector(Property& property, Purpose purpose, Witness& witness)
      : property_(property), purpose_(purpose), witness_(witness), inner_(fresh()) {}

  [[nodiscard]] bool judges_nodes_alone() const noexcept override {
    return inner_->judges_nodes_alone();
  }

  bool select(NodeView seed) override {
    const bool answer = offer(*inner_, seed);
    if (judges_nodes_alone() && offer(*fresh(), seed) != answer) {
      accuse(
          FaultKind::not_alone, "select", [&] { return offer(*fresh(), seed) != answer; },
          fmt::format("it says {} to {}, but a fresh selector says {}", in_words(answer),
                      describe(seed.graph(), seed.id()), in_words(!answer)));
    }
    return answer;
  }

  bool select_input(NodeView member, NodeView producer) override {
    return record({"select_input", &Selector::select_input, member, producer});
  }
  bool select_output(NodeView member, NodeView consumer) override {
    return record({"select_output", &Selector::select_output, member, consumer});
  }

  void filter(std::vector<NodeView>& region) override {
    const std::vector<NodeView> grown = region;
    region = trim(*inner_, grown);
    if (purpose_ == Purpose::fuse) {  // The others are never reset.
      witness_.watch("reset", [&] { inner_->reset(); });
      if (const auto difference = ask_again(*inner_, grown, region)) {
        const auto fresh_one_agrees = [&] {
          const auto other = fresh();
          return offer(*other, grown.front()) && !ask_again(*other, grown, region);
        };
        accuse(FaultKind::broken_reset, "reset", fresh_one_agrees, "after reset, " + *difference);
      }
      witness_.watch("filter", [] {});  // The driver now checks what that returned.
    }
  }

  void reset() override {
    questions_.clear();
    witness_.watch("reset", [&] { inner_->reset(); });
  }

 private:
  struct Question {
    std::string_view hook;
    bool (Selector::*function)(NodeView, NodeView);
    NodeView member;
    NodeView other;
    bool answer = false;
  };

  std::unique_ptr<Selector> fresh() {
    return witness_.watch("make_selector", [&] {
      auto selector = property_.make_selector();
      if (!selector) throw Error("it returned no selector");
      return selector;
    });
  }

  bool offer(Selector& selector, NodeView seed) {
    return witness_.watch("select", [&] { return selector.select(seed); });
  }

  bool ask(Selector& selector, const Question& question) {
    return witness_.watch(question.hook, [&] {
      return (selector.*question.function)(question.member, question.other);
    });
  }

  std::vector<NodeView> trim(Selector& selector, std::vector<NodeView> region) {
    witness_.watch("filter", [&] { selector.filter(region); });
    return region;
  }

  bool record(Question question) {
    question.answer = ask(*inner_, question);
    return questions_.emplace_back(question).answer;
  }

  /// The first way in which `selector` departs from the record.
  std::optional<std::string> ask_again(Selector& selector, const std::vector<NodeView>& grown,
                                       const std::vector<NodeView>& kept) {
    for (const Question& question : questions_) {
      if (ask(selector, question) == question.answer) continue;
      return fmt::format(
          "{} says {} to {}, where it first said {}", question.hook, in_words(!question.answer),
          describe(question.other.graph(), question.other.id()), in_words(question.answer));
    }
    if (std::ranges::is_permutation(trim(selector, grown), kept)) return std::nullopt;
    return "filter keeps other nodes than it first did";
  }

  /// The fault is of `kind` only if fresh selectors are steady; otherwise it is chance.
  void accuse(FaultKind kind, std::string_view hook, const auto& is_steady, std::string detail) {
    for (int opinion = 0; opinion < second_opinions; ++opinion) {
      if (is_steady()) continue;
      return witness_.accuse(FaultKind::non_determinism, "",
                             "fresh selectors give different answers to the same questions");
    }
    witness_.accuse(kind, hook, std::move(detail));
  }

  Property& property_;
  Purpose purpose_;
  Witness& witness_;
  std::unique_ptr<Selector> inner_;
  std::vector<Question> questions_;
};

}  // namespace

void Witness::accuse(FaultKind kind, std::string_view hook, std::string detail) {
  faults.push_back({kind, property_, std::string(hook), std::move(detail)});
}

void Witness::accuse(const BackendError& error) {
  constexpr std::array<std::string_view, 2> rewirers{"uses_to_unshare", "create"};
  std::string cause = "it is not a std::exception";
  try {
    std::rethrow_exception(error.cause());
  } catch (const std::exception& thrown) {
    cause = printable(thrown.what());
  } catch (...) {  // NOLINT(bugprone-empty-catch): `cause` says so already.
  }
  if (threw_) return accuse(FaultKind::broken_hook, hook_, "it fails: " + cause);
  accuse(
      std::ranges::contains(rewirers, hook_) ? FaultKind::illegal_rewiring : FaultKind::broken_hook,
      hook_, cause);
}

void audit_selectors(const Graph& graph, Property& property, Witness& witness) {
  const bool adjusts = dynamic_cast<const AdjustProperty*>(&property) != nullptr;
  const Purpose purpose = adjusts ? Purpose::adjust : Purpose::fuse;
  CreateProperty audited(
      property.name, [&] { return std::make_unique<AuditedSelector>(property, purpose, witness); });
  for (const Scope& scope : Scopes(graph)) {
    Colours zones(scope.graph.node_count());
    for (const NodeId node : scope.graph.nodes()) {
      const Traits traits = scope.graph.traits(node);
      zones[node] = Colour{!traits.constant && (adjusts || !traits.fused)};
    }
    Reasons reasons;  // So that the code that builds them runs too.
    std::ignore = select_nodes(scope.graph, Mirror(scope.graph), audited, std::move(zones), purpose,
                               &reasons);
  }
}

}  // namespace dagcut::check
