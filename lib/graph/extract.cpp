#include "dagcut/graph/extract.hpp"

#include <algorithm>
#include <utility>

#include "dagcut/graph/builder.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

class Extractor {
 public:
  Extractor(const Graph& graph, const Region& region)
      : graph_(graph), region_(region), builder_(graph) {}

  Graph run() && {
    builder_.reserve(region_.nodes.size(), region_.nodes.size() + region_.inputs.size(),
                     2 * region_.nodes.size());
    add_ports();
    std::vector<ValueId> operands;
    for (const NodeId node : region_.nodes) {
      operands.clear();
      for (const ValueId value : graph_.operands(node)) {
        const Use use{node, static_cast<std::uint32_t>(operands.size())};
        operands.push_back(value == omitted ? omitted : copy_of(value, use));
      }
      NodeSpec spec = builder_.spec_of(graph_, node);
      spec.operands = operands;
      const NodeId copy = builder_.add_copy(graph_, node, spec);
      for (const OrderEdge edge : graph_.order_edges(node)) {
        if (const auto from = copy_of(edge.from)) builder_.add_order_edge({*from, copy, edge.kind});
      }
    }
    for (const ValueId value : region_.outputs) builder_.add_output(copy_of(value, Use{}));
    return std::move(builder_).finish();
  }

 private:
  struct Port {
    std::pair<ValueId, Use> serves;
    ValueId copy;
  };

  [[nodiscard]] std::pair<ValueId, Use> key(ValueId value, Use use) const {
    return {value, region_.uses.empty() ? Use{} : use};
  }

  void add_ports() {
    ports_.reserve(region_.inputs.size());
    for (const ValueId value : region_.inputs) {
      const Use use = region_.uses.empty() ? Use{} : region_.uses[ports_.size()];
      const ValueId argument = region_.caller != nullptr ? region_.arguments[ports_.size()] : value;
      const Graph& caller = region_.caller != nullptr ? *region_.caller : graph_;
      ports_.emplace_back(key(value, use),
                          argument == omitted
                              ? builder_.add_input({})
                              : builder_.add_bound(Origin::input, caller, argument));
    }
    std::ranges::sort(ports_, {}, &Port::serves);
  }

  /// Ids ascend, so a node is no more places before the last copy than its id is below that one's.
  /// The search thus grows with the length of an edge, and not with the region.
  [[nodiscard]] std::optional<NodeId> copy_of(NodeId node) const {
    const auto copied = region_.nodes.first(builder_.graph().node_count());
    if (copied.empty() || node > copied.back()) return std::nullopt;
    const std::size_t reach = index_of(copied.back()) - index_of(node) + 1;
    const auto found = std::ranges::lower_bound(copied.last(std::min(reach, copied.size())), node);
    if (*found != node) return std::nullopt;
    return id_at<NodeId>(static_cast<std::size_t>(found - copied.begin()));
  }

  [[nodiscard]] ValueId copy_of(ValueId value, Use use) const {
    const auto producer = graph_.producer(value);
    if (const auto inside = producer ? copy_of(*producer) : std::nullopt) {
      const auto position = index_of(value) - index_of(graph_.outputs(*producer).front());
      return builder_.graph().outputs(*inside)[position];
    }
    const auto port = std::ranges::lower_bound(ports_, key(value, use), {}, &Port::serves);
    if (port == ports_.end() || port->serves != key(value, use)) {
      throw Error("the subgraph has no port for " + in_quotes(graph_.name(value)));
    }
    return port->copy;
  }

  const Graph& graph_;
  const Region& region_;
  GraphBuilder builder_;
  std::vector<Port> ports_;
};

}  // namespace

Graph extract(const Graph& graph, const Region& region) { return Extractor(graph, region).run(); }

}  // namespace dagcut
