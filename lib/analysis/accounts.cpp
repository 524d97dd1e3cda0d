// Follows the user's nodes through the stages of a run.

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dagcut/analysis/explanation.hpp"

#include "analysis/paths.hpp"

namespace dagcut {
namespace {

Place first_place(Traits traits) {
  if (traits.constant) return Place::constant;
  return traits.fused || traits.offloaded ? Place::fused_before : Place::host;
}

/// Keeps the shape of the graph so far: what each node of each body stands for.
class Accountant {
 public:
  explicit Accountant(Explanation& explanation) : out_(explanation) {
    for (const ScopeId scope : out_.scopes.keys()) {
      const Graph& graph = out_.scopes[scope].graph;
      Stops& stops = lists_[lists_.add({})];
      stops.reserve(graph.node_count());
      out_.nodes.reserve(out_.nodes.size() + (scope == ScopeId::top ? graph.node_count() : 0));
      for (const NodeId node : graph.nodes()) {
        const Traits traits = graph.traits(node);
        const NodeIndex index = out_.nodes.add({scope, node, first_place(traits)});
        stops.emplace_back(index);
        if (!traits.has_bodies) continue;
        for (const ScopeId body : out_.scopes.bodies(scope, node)) {
          bodies_[index].push_back(ListId{index_of(body)});
        }
      }
    }
  }

  void follow(const Adjustment& /*adjustment*/) {}

  /// Each copy comes right after its original.
  void follow(const Duplication& duplication) {
    const auto current = current_lists();
    const auto same_scope = [](const auto& a, const auto& b) { return a.scope == b.scope; };
    for (const auto copies : std::views::chunk_by(duplication.copies, same_scope)) {
      std::multimap<NodeId, NodeId> readers_of;
      for (const auto& copy : copies) readers_of.emplace(copy.producer, copy.reader);
      const ListId list = current[copies.front().scope];
      const Stops before = std::move(lists_[list]);
      Stops after;
      for (const NodeId node : before.keys()) {
        after.push_back(before[node]);
        const auto [first, last] = readers_of.equal_range(node);
        for (std::uint32_t count = 0; const auto& entry : std::ranges::subrange(first, last)) {
          after.push_back(copy_of(before[node], ++count, before[entry.second]));
        }
      }
      lists_[list] = std::move(after);
    }
  }

  void follow(const Plan& plan) {
    const Trace& trace = out_.partition->traces.at(out_.passes.size());
    const PassIndex pass = out_.passes.add({&plan, &trace, Scopes(trace.graph)});
    const auto current = current_lists();
    for (const ScopeId scope : current.keys()) {
      const Stops& stops = out_.passes[pass].stops.emplace_back(lists_[current[scope]]);
      for (const auto& [node, reason] : trace.scopes[scope].reasons) {
        out_.nodes[std::get<NodeIndex>(stops[node])].refusals.emplace_back(pass, reason);
      }
    }
    for (const Layout& layout : plan.layouts) {
      const Stops& before = out_.passes[pass].stops[layout.scope];
      Stops& after = lists_[current[layout.scope]] = {};
      for (const Step step : layout.order) {
        const auto* node = std::get_if<NodeId>(&step);
        after.push_back(node ? before[*node] : open(pass, layout, std::get<SubgraphId>(step)));
      }
    }
  }

  void finish() {
    const Scopes scopes(out_.partition->graph);
    const auto current = current_lists();
    for (const ScopeId scope : current.keys()) {
      const Stops& stops = lists_[current[scope]];
      for (const NodeId node : stops.keys()) {
        if (const auto* subgraph = std::get_if<SubgraphIndex>(&stops[node])) {
          out_.subgraphs[*subgraph].name = scopes[scope].graph.name(node);
        }
      }
    }
    for (const Stop stop : lists_[ListId{}]) {
      visit(
          stop, [&](NodeIndex node) { out_.running_order.push_back(node); }, [](SubgraphIndex) {});
    }
  }

 private:
  enum class ListId : std::uint32_t {};
  using Stops = IdMap<NodeId, Stop>;

  [[nodiscard]] std::span<const ListId> bodies_of(Stop stop) const {
    const auto* node = std::get_if<NodeIndex>(&stop);
    const auto found = node == nullptr ? bodies_.end() : bodies_.find(*node);
    return found == bodies_.end() ? std::span<const ListId>{} : found->second;
  }

  /// Numbered as Scopes would number them.
  [[nodiscard]] IdMap<ScopeId, ListId> current_lists() const {
    IdMap<ScopeId, ListId> current(1);
    for (std::size_t next = 0; next < current.size() && !bodies_.empty(); ++next) {
      for (const Stop stop : lists_[current.at(next)]) current.append_range(bodies_of(stop));
    }
    return current;
  }

  /// All in `stop`, in running order. It recurses on bodies and on properties only.
  void visit(Stop stop, const auto& on_node, const auto& on_subgraph) const {
    if (const auto* subgraph = std::get_if<SubgraphIndex>(&stop)) {
      on_subgraph(*subgraph);
      const SubgraphAccount& account = out_.subgraphs[*subgraph];
      const Stops& stops = out_.passes[account.pass].stops[account.layout->scope];
      for (const NodeId member : account.layout->members[account.id]) {
        visit(stops[member], on_node, on_subgraph);
      }
      return;
    }
    const NodeIndex node = std::get<NodeIndex>(stop);
    if (out_.nodes[node].place != Place::constant) on_node(node);
    for (const ListId body : bodies_of(stop)) {
      for (const Stop inner : lists_[body]) visit(inner, on_node, on_subgraph);
    }
  }

  SubgraphIndex open(PassIndex pass, const Layout& layout, SubgraphId id) {
    const SubgraphIndex index = out_.subgraphs.add(
        {fmt::format("{}_{}", out_.backend(pass), layout.serials[id]), pass, &layout, id});
    for (const NodeId member : layout.members[id]) {
      const auto take_node = [&](NodeIndex node) {
        NodeAccount& account = out_.nodes[node];
        account.place = Place::subgraph;
        account.subgraph = index;
        account.member = member;
      };
      const auto take_subgraph = [&](SubgraphIndex inner) { out_.subgraphs[inner].within = index; };
      visit(out_.passes[pass].stops[layout.scope][member], take_node, take_subgraph);
    }
    return index;
  }

  Stop copy_of(Stop original, std::uint32_t number, Stop reader) {
    const auto* node = std::get_if<NodeIndex>(&original);
    if (node == nullptr) return original;
    const NodeIndex copy = out_.nodes.add(out_.nodes[*node]);
    out_.nodes[copy].copy = number;
    if (const auto* own = std::get_if<NodeIndex>(&reader)) out_.nodes[copy].copied_for = *own;
    for (const ListId body : bodies_of(original)) {
      Stops stops = lists_[body];
      for (Stop& stop : stops) stop = copy_of(stop, number, reader);
      bodies_[copy].push_back(lists_.add(std::move(stops)));
    }
    return copy;
  }

  Explanation& out_;
  IdMap<ListId, Stops> lists_;
  std::map<NodeIndex, std::vector<ListId>> bodies_;
};

}  // namespace

Explanation explain(Partition partition) {
  if (!partition.source) {
    throw Error("the partition holds no reasons", "run the pass with the option `explain` set");
  }
  const auto shared = std::make_shared<const Partition>(std::move(partition));
  Explanation explanation{.partition = shared, .scopes = Scopes(*shared->source)};
  Accountant accountant(explanation);
  for (const Stage& stage : shared->stages) {
    std::visit([&](const auto& own) { accountant.follow(own); }, stage);
  }
  accountant.finish();
  explanation.proofs = prove_lower_bounds(explanation);
  return explanation;
}

}  // namespace dagcut
