#include "dagcut/backends/op_set.hpp"

#include <set>
#include <utility>

namespace dagcut {
namespace {

using Names = std::set<std::string, std::less<>>;

enum class Listed : std::uint8_t { are_accepted, are_refused };

class OpSetSelector final : public NodeSelector {
 public:
  OpSetSelector(std::shared_ptr<const Names> names, Listed listed)
      : names_(std::move(names)), listed_(listed) {}

  bool select(NodeView node) override {
    if (accepted_.empty()) [[unlikely]] {
      judge_operators(node.graph());
    }
    const Traits traits = node.traits();
    if (traits.has_bodies && !traits.open_bodies && listed_ == Listed::are_refused) [[unlikely]] {
      return node.refuse([] {
        return Reason{ReasonKind::not_listed, "a custom operator with bodies must be listed"};
      });
    }
    return accepted_[node.op_id()] != 0;
  }

 private:
  void judge_operators(const Graph& graph) {
    for (const Operator& op : graph.tables().operators) {
      const bool listed = names_->contains(op.name) || names_->contains(op.domain + '.' + op.name);
      accepted_.push_back(listed == (listed_ == Listed::are_accepted) ? 1 : 0);
    }
  }

  std::shared_ptr<const Names> names_;
  Listed listed_;
  IdMap<OpId, std::uint8_t> accepted_;
};

Backend op_set_backend(std::vector<std::string> names, Listed listed) {
  const auto set = std::make_shared<const Names>(names.begin(), names.end());
  Backend backend{
      .name = "ops", .description = "Offloads a set of operators", .operators = std::move(names)};
  backend.add(
      "ops", [set, listed] { return std::make_unique<OpSetSelector>(set, listed); },
      Grouping::fewest);
  return backend;
}

}  // namespace

Backend only_operators(std::vector<std::string> names) {
  return op_set_backend(std::move(names), Listed::are_accepted);
}

Backend all_operators_except(std::vector<std::string> names) {
  return op_set_backend(std::move(names), Listed::are_refused);
}

}  // namespace dagcut
