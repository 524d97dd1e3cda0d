#include "dagcut/partition/apply.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

#include "partition/fusion.hpp"
#include "partition/grouping/layout.hpp"

namespace dagcut {
namespace {

const Replacement* find(const Replacements& replacements, std::uint32_t serial) {
  const auto found = replacements.find(serial);
  return found == replacements.end() ? nullptr : &found->second;
}

/// Tells the stored weights that replacements leave without a reader.
std::function<bool(ValueId)> orphaned_weights(const Graph& graph, const Layout& layout,
                                              const Replacements& replacements) {
  if (replacements.empty()) return {};
  enum class Need : std::uint8_t { never_read, orphaned, needed };
  IdMap<ValueId, Need> needs(graph.value_count(), Need::never_read);
  const auto raise = [&](std::span<const ValueId> values, Need need) {
    for (const ValueId value : values) {
      if (value != omitted) needs[value] = std::max(needs[value], need);
    }
  };
  raise(graph.inputs(), Need::needed);
  raise(graph.captures(), Need::needed);
  raise(graph.outputs(), Need::needed);
  for (const Step step : layout.order) {
    if (const auto* node = std::get_if<NodeId>(&step)) raise(graph.operands(*node), Need::needed);
  }
  for (const SubgraphId subgraph : layout.members.keys()) {
    const auto inputs = layout.inputs[subgraph];
    const Replacement* replacement = find(replacements, layout.serials[subgraph]);
    const bool has_feeds = replacement != nullptr && replacement->inputs;
    raise(inputs, has_feeds ? Need::orphaned : Need::needed);
    if (!has_feeds) continue;
    for (const Feed& feed : *replacement->inputs) {
      if (feed.port && !feed.weight) raise(inputs.subspan(*feed.port, 1), Need::needed);
    }
  }
  return [needs = std::move(needs)](ValueId value) { return needs[value] == Need::orphaned; };
}

/// Rewrites one graph or body in one pass over its running order.
class Fuser {
 public:
  Fuser(const Graph& graph, const Plan& plan, const Layout& layout,
        const Replacements& replacements)
      : graph_(graph),
        plan_(plan),
        layout_(layout),
        replacements_(replacements),
        rewriter_(graph, orphaned_weights(graph, layout, replacements)),
        builder_(rewriter_.builder()),
        regions_(std::make_shared<Regions>(graph, layout.members, layout.inputs, layout.outputs)),
        fused_op_(
            builder_.intern(Operator{.name = "Subgraph",
                                     .domain = std::string(fused_domain_prefix) + plan.backend,
                                     .version = 1})),
        name_(plan.backend + '_') {}

  Graph run() && {
    const Replacement plain;
    for (const Step step : layout_.order) {
      if (const auto* node = std::get_if<NodeId>(&step)) {
        rewriter_.copy(*node);
        continue;
      }
      const SubgraphId subgraph = std::get<SubgraphId>(step);
      const Replacement* custom = find(replacements_, layout_.serials[subgraph]);
      replace(subgraph, custom != nullptr ? *custom : plain);
    }
    return std::move(rewriter_).finish();
  }

 private:
  void replace(SubgraphId subgraph, const Replacement& replacement) {
    const auto members = layout_.members[subgraph];
    connect_inputs(layout_.inputs[subgraph], replacement);
    list_outputs(layout_.outputs[subgraph], replacement);
    NodeSpec spec{.op = replacement.op ? builder_.intern(*replacement.op) : fused_op_,
                  .name = replacement.name.empty() ? default_name(subgraph) : replacement.name,
                  .operands = operands_,
                  .outputs = output_specs_,
                  .attributes = builder_.intern(replacement.attributes),
                  .device = common_device(members)};
    NodeId added{};
    if (replacement.op) {
      spec.traits = traits_of_ordinary(members);
      added = builder_.add_node(spec);
    } else if (replacement.inputs || replacement.outputs || plan_.ports == Ports::per_use) {
      const Region region{.nodes = members,
                          .inputs = layout_.inputs[subgraph],
                          .outputs = outputs_,
                          .caller = &builder_.graph(),
                          .arguments = operands_};
      added = builder_.add_fused_node(
          spec, rewired_body(graph_, region, plan_.ports, replacement.inputs));
    } else {
      added = builder_.add_fused_node(spec, regions_, subgraph);
    }
    for (const NodeId member : members) rewriter_.map(member, added);
    for (const auto [old, result] : std::views::zip(outputs_, builder_.graph().outputs(added))) {
      if (old != omitted) rewriter_.map(old, result);
    }
  }

  void connect_inputs(std::span<const ValueId> inputs, const Replacement& replacement) {
    operands_.clear();
    if (!replacement.inputs) {
      for (const ValueId value : inputs) operands_.push_back(rewriter_[value]);
      return;
    }
    for (const Feed& feed : *replacement.inputs) {
      if (feed.weight) {
        operands_.push_back(add_weight(builder_, *feed.weight));
      } else {
        operands_.push_back(feed.port ? rewriter_[inputs[*feed.port]] : omitted);
      }
    }
  }

  void list_outputs(std::span<const ValueId> outputs, const Replacement& replacement) {
    outputs_.clear();
    if (replacement.outputs) {
      for (const auto port : *replacement.outputs)
        outputs_.push_back(port ? outputs[*port] : omitted);
    } else {
      outputs_.append_range(outputs);
    }
    output_specs_.clear();
    for (const ValueId value : outputs_) {
      output_specs_.push_back(value == omitted ? ValueSpec{} : builder_.spec_of(graph_, value));
    }
  }

  const std::string& default_name(SubgraphId subgraph) {
    name_.resize(plan_.backend.size() + 1);
    const fmt::format_int digits(layout_.serials[subgraph]);
    return name_.append(digits.data(), digits.size());
  }

  [[nodiscard]] DeviceId common_device(std::span<const NodeId> members) const {
    if (graph_.tables().devices.size() == 1) return DeviceId::unspecified;
    const auto& devices = graph_.data().devices;
    const auto agrees = [&](NodeId node) { return devices[node] == devices[members.front()]; };
    return std::ranges::all_of(members, agrees) ? devices[members.front()] : DeviceId::unspecified;
  }

  [[nodiscard]] Traits traits_of_ordinary(std::span<const NodeId> members) const {
    Traits traits{.offloaded = true};
    for (const NodeId node : members) {
      traits.side_effect |= graph_.traits(node).side_effect;
      traits.random |= graph_.traits(node).random;
    }
    return traits;
  }

  const Graph& graph_;
  const Plan& plan_;
  const Layout& layout_;
  const Replacements& replacements_;
  Rewriter rewriter_;
  GraphBuilder& builder_;
  std::shared_ptr<const Regions> regions_;
  OpId fused_op_;
  // The node being made. These are kept between nodes so that none allocates.
  std::string name_;
  std::vector<ValueId> operands_;
  std::vector<ValueId> outputs_;
  std::vector<ValueSpec> output_specs_;
};

}  // namespace

ValueId add_weight(GraphBuilder& builder, const Feed::Weight& weight) {
  return builder.add_weight({.name = weight.name,
                             .type = builder.intern(weight.tensor.type()),
                             .tensor = &weight.tensor});
}

Graph rewired_body(const Graph& graph, Region region, Ports ports,
                   const std::optional<std::vector<Feed>>& feeds) {
  const auto all_uses = ports == Ports::per_use ? uses_of(graph, region.nodes) : std::vector<Use>{};
  std::vector<ValueId> inputs;
  std::vector<Use> uses;
  for (std::size_t i = 0; i < region.arguments.size(); ++i) {
    const auto port = feeds ? (*feeds)[i].port : i;
    inputs.push_back(port ? region.inputs[*port] : omitted);
    if (!all_uses.empty()) uses.push_back(port ? all_uses[*port] : Use{});
  }
  region.inputs = inputs;
  region.uses = uses;
  return extract(graph, region);
}

Graph fuse(const Scopes& scopes, const Plan& plan, const Replacements& replacements) {
  return scopes.rewrite([&](ScopeId scope, const Graph& graph) -> std::optional<Graph> {
    const auto layout = std::ranges::lower_bound(plan.layouts, scope, {}, &Layout::scope);
    if (layout == plan.layouts.end() || layout->scope != scope) return std::nullopt;
    return Fuser(graph, plan, *layout, replacements).run();
  });
}

Error missing_backend(const Plan& plan) {
  return Error(fmt::format("the plan needs the hooks of backend {}", in_quotes(plan.backend)),
               "name that backend with --backend");
}

Graph apply(const Graph& graph, const Plan& plan) {
  require_fit(graph, plan);
  if (plan.needs_backend) throw missing_backend(plan);
  return fuse(Scopes(graph), plan, {});
}

}  // namespace dagcut
