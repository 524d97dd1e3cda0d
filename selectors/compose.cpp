#include "dagcut/selectors/compose.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/error.hpp"

namespace dagcut {
namespace {

struct Part {
  SelectorFactory make;
  bool judges_alone;
};
using Parts = std::vector<std::shared_ptr<const Part>>;
using SharedParts = std::shared_ptr<const Parts>;

SharedParts probe(const std::vector<SelectorFactory>& factories) {
  Parts parts;
  for (const SelectorFactory& make : factories) {
    const auto sample = make ? make() : nullptr;
    if (!sample) throw Error("a part of a composed selector makes no selector");
    parts.push_back(std::make_shared<const Part>(make, sample->judges_nodes_alone()));
  }
  return std::make_shared<const Parts>(std::move(parts));
}

bool all_judge_alone(const Parts& parts) {
  return std::ranges::all_of(parts, [](const auto& part) { return part->judges_alone; });
}

/// Asks a part that judges nodes alone. One such selector serves all the seeds of a graph.
bool accepts(const std::shared_ptr<const Part>& part, NodeView node) {
  return node.scope().memo(part, part->make)->select(node);
}

bool any_accepts(const Parts& parts, NodeView node) {
  return std::ranges::any_of(parts, [&](const auto& part) { return accepts(part, node); });
}

/// Stateful parts are left out.
bool all_accept(const Parts& parts, NodeView node) {
  return std::ranges::all_of(
      parts, [&](const auto& part) { return !part->judges_alone || accepts(part, node); });
}

/// Parts that judge nodes alone go first, so that a stateful one is not told of a node in vain.
class AllOf final : public MatchingSelector {
 public:
  explicit AllOf(SharedParts parts) noexcept : parts_(std::move(parts)) {}

  bool select(NodeView seed) override {
    if (!all_accept(*parts_, seed)) return false;
    return std::ranges::all_of(*parts_, [&](const auto& part) {
      return part->judges_alone || stateful_.emplace_back(part->make())->select(seed);
    });
  }

  bool select_input(NodeView member, NodeView producer) override {
    return all_take(&Selector::select_input, member, producer);
  }
  bool select_output(NodeView member, NodeView consumer) override {
    return all_take(&Selector::select_output, member, consumer);
  }

  void filter(std::vector<NodeView>& region) override {
    // A part has had its say once it has seen the region as it now stands.
    for (std::size_t turn = 0, content = 0; content < stateful_.size() && !region.empty(); ++turn) {
      const std::size_t before = region.size();
      stateful_[turn % stateful_.size()]->filter(region);
      content = region.size() < before ? 1 : content + 1;
    }
  }

  void reset() override {
    for (const auto& selector : stateful_) selector->reset();
  }

  [[nodiscard]] bool judged_seed_alone() const noexcept override {
    return std::ranges::any_of(stateful_, &Selector::judged_seed_alone);
  }

  [[nodiscard]] std::optional<Match> match() const override {
    for (const auto& selector : stateful_) {
      if (auto found = match_of(selector.get())) return found;
    }
    return std::nullopt;
  }

 private:
  bool all_take(bool (Selector::*ask)(NodeView, NodeView), NodeView member, NodeView next) {
    return all_accept(*parts_, next) && std::ranges::all_of(stateful_, [&](const auto& selector) {
             return ((*selector).*ask)(member, next);
           });
  }

  SharedParts parts_;
  std::vector<std::unique_ptr<Selector>> stateful_;
};

class AnyOf final : public MatchingSelector {
 public:
  explicit AnyOf(SharedParts parts) noexcept : parts_(std::move(parts)) {}

  bool select(NodeView seed) override {
    return std::ranges::any_of(*parts_, [&](const auto& part) {
      chosen_ = part->judges_alone ? nullptr : part->make();
      return chosen_ ? chosen_->select(seed) : accepts(part, seed);
    });
  }

  bool select_input(NodeView member, NodeView producer) override {
    return chosen_ && chosen_->select_input(member, producer);
  }
  bool select_output(NodeView member, NodeView consumer) override {
    return chosen_ && chosen_->select_output(member, consumer);
  }
  void filter(std::vector<NodeView>& region) override {
    if (chosen_) chosen_->filter(region);
  }
  void reset() override {
    if (chosen_) chosen_->reset();
  }
  [[nodiscard]] bool judged_seed_alone() const noexcept override {
    return !chosen_ || chosen_->judged_seed_alone();
  }
  [[nodiscard]] std::optional<Match> match() const override { return match_of(chosen_.get()); }

 private:
  SharedParts parts_;
  /// Null if a part that judges nodes alone took the seed.
  std::unique_ptr<Selector> chosen_;
};

}  // namespace

SelectorFactory all_of(const std::vector<SelectorFactory>& parts) {
  const SharedParts all = probe(parts);
  if (!all_judge_alone(*all)) return [all] { return std::make_unique<AllOf>(all); };
  return nodes_where([all](NodeView node) { return all_accept(*all, node); });
}

SelectorFactory any_of(const std::vector<SelectorFactory>& parts) {
  const SharedParts all = probe(parts);
  if (!all_judge_alone(*all)) return [all] { return std::make_unique<AnyOf>(all); };
  return nodes_where([all](NodeView node) { return any_accepts(*all, node); });
}

SelectorFactory none_of(const std::vector<SelectorFactory>& parts) {
  const SharedParts all = probe(parts);
  if (!all_judge_alone(*all)) {
    throw Error("none_of takes only selectors that judge nodes alone",
                "a stateful selector chooses regions, and a region has no opposite");
  }
  return nodes_where([all](NodeView node) {
    return !any_accepts(*all, node) || node.refuse([] {
      return Reason{ReasonKind::constraint, "a selector excludes it", "none_of"};
    });
  });
}

}  // namespace dagcut
