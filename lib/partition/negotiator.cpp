#include <algorithm>

#include <fmt/format.h>

#include "dagcut/graph/builder.hpp"
#include "dagcut/support/error.hpp"

#include "partition/fusion.hpp"
#include "partition/grouping/layout.hpp"
#include "partition/selection.hpp"

namespace dagcut {
namespace {

/// How often each of `count` ports is named. Throws if one is out of range.
std::vector<std::size_t> tally(const auto& ports, std::size_t count, std::string_view side) {
  std::vector<std::size_t> times(count);
  for (const std::optional<std::size_t> port : ports) {
    if (port >= count) {
      throw Error(
          fmt::format("the replacement names {} {} of a subgraph that has {}", side, *port, count));
    }
    if (port) ++times[*port];
  }
  return times;
}

void require_once_each(const std::vector<std::size_t>& times, std::string_view side) {
  const auto wrong = std::ranges::find_if(times, [](std::size_t count) { return count != 1; });
  if (wrong == times.end()) return;
  throw Error(fmt::format("the replacement names {} {} of the subgraph {} times, not once", side,
                          wrong - times.begin(), *wrong));
}

void check(const Replacement& replacement, std::size_t inputs, std::size_t outputs) {
  if (replacement.op && replacement.op->name.empty()) {
    throw Error("the replacement's operator has no name");
  }
  if (replacement.op && replacement.op->domain.starts_with(fused_domain_prefix)) {
    throw Error(
        fmt::format("domains that start with '{}' are for fused nodes", fused_domain_prefix));
  }
  if (replacement.inputs) {
    const auto times =
        tally(std::views::transform(*replacement.inputs, &Feed::port), inputs, "input");
    if (!replacement.op) require_once_each(times, "input");
    if (!replacement.op && std::ranges::contains(*replacement.inputs, Feed::nothing())) {
      throw Error("a fused node cannot have an omitted input");
    }
    for (const Feed& feed : *replacement.inputs) {
      if (feed.weight && !feed.weight->tensor.type().has_static_shape()) {
        throw Error("a new weight needs a tensor of a fixed shape");
      }
    }
  }
  if (replacement.outputs) {
    require_once_each(tally(*replacement.outputs, outputs, "output"), "output");
    if (!replacement.op && replacement.outputs->size() != outputs) {
      throw Error("a fused node cannot have a result that the subgraph does not give");
    }
  }
}

void check(const Evict& evict, std::span<const NodeId> members) {
  const auto is_member = [&](NodeId node) { return std::ranges::binary_search(members, node); };
  if (evict.nodes.empty()) throw Error("create evicted no node");
  if (!std::ranges::all_of(evict.nodes, is_member)) {
    throw Error("create evicted a node that is not in the subgraph");
  }
}

bool is_identity(const std::vector<Feed>& feeds, std::size_t inputs) {
  return std::ranges::equal(
      feeds, std::views::iota(0UZ, inputs),
      [](const Feed& feed, std::size_t port) { return feed.port == port && !feed.weight; });
}

}  // namespace

Decision Negotiator::offer(const Subgraph::Site& site, SubgraphId index, std::uint32_t serial) {
  const std::size_t inputs = site.layout->inputs[index].size();
  feeds_.clear();
  for (std::size_t port = 0; port < inputs; ++port) feeds_.emplace_back(port);
  const Subgraph subgraph(site, index, serial, feeds_);
  property_.prepare_inputs(subgraph, feeds_);
  Decision decision = property_.create(subgraph);

  if (const auto* evict = std::get_if<Evict>(&decision)) check(*evict, site.layout->members[index]);
  if (auto* replacement = std::get_if<Replacement>(&decision)) {
    if (!replacement->inputs && !is_identity(feeds_, inputs)) replacement->inputs = feeds_;
    if (*replacement != Replacement{}) {
      check(*replacement, inputs, site.layout->outputs[index].size());
      replacements_.emplace(serial, std::exchange(*replacement, {}));
    }
  }
  return decision;
}

Graph body_of(const Subgraph& subgraph, Ports ports, Replacement replacement) {
  const Graph& graph = subgraph.scope().graph();
  const auto inputs = subgraph.inputs().base();
  const auto given = subgraph.outputs().base();
  if (!replacement.inputs) replacement.inputs = subgraph.feeds();
  check(replacement, inputs.size(), given.size());

  GraphBuilder caller(graph);
  std::vector<ValueId> arguments;
  for (const Feed& feed : *replacement.inputs) {
    arguments.push_back(feed.weight ? add_weight(caller, *feed.weight)
                                    : caller.add_bound(Origin::input, graph, inputs[*feed.port]));
  }
  std::vector outputs(std::from_range, given);
  for (std::size_t i = 0; replacement.outputs && i < outputs.size(); ++i) {
    outputs[i] = given[*(*replacement.outputs)[i]];
  }
  const Region region{.nodes = subgraph.nodes().base(),
                      .inputs = inputs,
                      .outputs = outputs,
                      .caller = &caller.graph(),
                      .arguments = arguments};
  return rewired_body(graph, region, ports, replacement.inputs);
}

std::vector<Candidate> Subgraph::candidates() const {
  return site_->selection->candidates(scope(), site_->layout->members[index_]);
}

Graph Subgraph::extract() const {
  const Layout& layout = *site_->layout;
  const Graph& graph = scope().graph();
  const auto uses =
      site_->ports == Ports::per_use ? uses_of(graph, layout.members[index_]) : std::vector<Use>{};
  return dagcut::extract(graph, {.nodes = layout.members[index_],
                                 .inputs = layout.inputs[index_],
                                 .outputs = layout.outputs[index_],
                                 .uses = uses});
}

}  // namespace dagcut
