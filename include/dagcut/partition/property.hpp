#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dagcut/partition/limits.hpp"
#include "dagcut/partition/subgraph.hpp"

namespace dagcut {

/// One rewrite of a graph. Derive from CreateProperty or AdjustProperty.
///
/// One run calls its hooks from one thread, so they may keep state. Whatever they throw reaches
/// the caller as a BackendError, and the caller's graph is unchanged. A hook may run the pass.
class Property {
 public:
  virtual ~Property() = default;

  /// A fresh selector. By default, one from the factory given to the constructor.
  [[nodiscard]] virtual std::unique_ptr<Selector> make_selector() {
    return selectors_ ? selectors_() : nullptr;
  }

  /// Called with the graph that this property is about to see, and the caller's options.
  virtual void before_pass(const Graph& /*graph*/, const Attributes& /*options*/) {}
  /// Called with the graph that it made.
  virtual void after_pass(const Graph& /*graph*/, const Attributes& /*options*/) {}

  std::string name;
  /// Any settings. See Backend for those that decide whether the property runs.
  Attributes attributes;

 private:
  friend class CreateProperty;
  friend class AdjustProperty;

  Property(std::string name, SelectorFactory selectors)
      : name(std::move(name)), selectors_(std::move(selectors)) {}

  SelectorFactory selectors_;
};

/// Replaces each subgraph with one node. As it stands, with a fused one.
class CreateProperty : public Property {
 public:
  explicit CreateProperty(std::string name, SelectorFactory selectors = {},
                          Grouping grouping = Grouping::each)
      : Property(std::move(name), std::move(selectors)), grouping(grouping) {}

  /// Called ahead of selection for each graph and open body. Each operand returned gets a private
  /// copy of its producer, unless nothing else needs that producer. The producer must be free of
  /// side effects and randomness.
  [[nodiscard]] virtual std::vector<Use> uses_to_unshare(const GraphView& /*graph*/) { return {}; }

  /// May reorder, replace or add to `feeds`, which starts as the subgraph's inputs in order.
  virtual void prepare_inputs(const Subgraph& /*subgraph*/, std::vector<Feed>& /*feeds*/) {}

  /// Called once for each subgraph; again only for what is left after an eviction.
  [[nodiscard]] virtual Decision create(const Subgraph& /*subgraph*/) { return Replacement{}; }

  Grouping grouping;
  Ports ports = Ports::per_value;
  Limits limits;
};

/// Records changes to the attributes of one candidate's nodes. Views keep showing the old ones.
class Edits {
 public:
  Edits(const Candidate& candidate, std::map<NodeId, Attributes>& changed) noexcept
      : candidate_(&candidate), changed_(&changed) {}

  /// Throws Error if `node` is not in the candidate.
  void set(NodeView node, std::string_view name, AttributeValue value);
  void remove(NodeView node, std::string_view name);

 private:
  Attributes& attributes_of(NodeView node);

  const Candidate* candidate_;
  std::map<NodeId, Attributes>* changed_;
};

/// Changes the attributes of the selected nodes, and makes no new node. Its selectors are also
/// offered fused nodes and nodes with bodies, and its candidates are never split.
class AdjustProperty : public Property {
 public:
  explicit AdjustProperty(std::string name, SelectorFactory selectors = {})
      : Property(std::move(name), std::move(selectors)) {}

  virtual void adjust(const Candidate& candidate, Edits& edits) = 0;
};

}  // namespace dagcut
