#include "dagcut/runtime/compile.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/fusion.hpp"
#include "runtime/bisection.hpp"

namespace dagcut {
namespace {

/// The subgraph's units, with its nodes numbered from 0 as in its body.
std::vector<Unit> units_of(const Subgraph& subgraph) {
  const auto members = subgraph.nodes().base();
  const auto inside = [&](NodeView node) {
    return id_at<NodeId>(std::ranges::lower_bound(members, node.id()) - members.begin());
  };
  std::vector<Unit> units;
  IdMap<NodeId, std::size_t> unit_of(members.size());
  for (const Candidate& candidate : subgraph.candidates()) {
    const bool alone = candidate.selector->judges_nodes_alone();
    for (const NodeView node : candidate.nodes) {
      std::size_t& unit = unit_of[inside(node)];
      if (alone && node.traits().projection) {
        unit = unit_of[inside(*node.input(0).producer())];
      } else {
        if (alone || node == candidate.nodes.front()) units.emplace_back();
        unit = units.size() - 1;
      }
      units[unit].push_back(inside(node));
    }
  }
  return units;
}

/// Stands in for a create property, and lets only those of its fused nodes through that compile.
class CompilingProperty final : public CreateProperty {
 public:
  CompilingProperty(std::shared_ptr<CreateProperty> inner, Toolchain toolchain,
                    Duplicates duplicates)
      : CreateProperty(inner->name),
        inner_(std::move(inner)),
        toolchain_(std::move(toolchain)),
        duplicates_(duplicates) {
    attributes = inner_->attributes;
  }

  std::unique_ptr<Selector> make_selector() override { return inner_->make_selector(); }

  void before_pass(const Graph& graph, const Attributes& options) override {
    inner_->before_pass(graph, options);
    grouping = inner_->grouping;
    ports = inner_->ports;
    limits = inner_->limits;
    // A run may be made more than once, and the last one stands.
    failures.clear();
    condemned_.clear();
    open = 0;
  }

  void after_pass(const Graph& graph, const Attributes& options) override {
    inner_->after_pass(graph, options);
  }

  std::vector<Use> uses_to_unshare(const GraphView& graph) override {
    return duplicates_ == Duplicates::allowed ? inner_->uses_to_unshare(graph) : std::vector<Use>{};
  }

  void prepare_inputs(const Subgraph& subgraph, std::vector<Feed>& feeds) override {
    inner_->prepare_inputs(subgraph, feeds);
  }

  Decision create(const Subgraph& subgraph) override {
    if (auto eviction = eviction_from(subgraph)) return *std::move(eviction);
    Decision decision = inner_->create(subgraph);
    const auto* replacement = std::get_if<Replacement>(&decision);
    if (replacement == nullptr || replacement->op) return decision;

    const Graph body = body_of(subgraph, ports, *replacement);
    try {
      const Executable executable(body, toolchain_);
      if (!executable.compile()) ++open;
      in_use_.push_back(executable);
      return decision;
    } catch (const CompileError& error) {
      condemn(subgraph, body, cause_of(error));
      return *eviction_from(subgraph);
    }
  }

  std::vector<CompileFailure> failures;
  std::size_t open = 0;

 private:
  [[nodiscard]] std::string cause_of(const CompileError& error) const {
    std::string_view cause = error.what();
    const std::string place = fmt::format("backend {}: ", in_quotes(toolchain_.backend.name));
    if (cause.starts_with(place)) cause.remove_prefix(place.size());
    return fmt::format("{}{}{}", cause, error.help().empty() ? "" : "; ", error.help());
  }

  void condemn(const Subgraph& subgraph, const Graph& body, std::string cause) {
    // Nobody will run these pieces, so they stay out of the caller's cache.
    const Toolchain trial{toolchain_.backend, toolchain_.options,
                          std::make_shared<CompileCache>(CompileCache::Settings{})};
    const auto attempt = [&](const Graph& piece) -> std::optional<std::string> {
      try {
        Executable(piece, trial).compile();
        return std::nullopt;
      } catch (const CompileError& error) {
        return cause_of(error);
      }
    };
    const Graph& graph = subgraph.scope().graph();
    for (Culprit& culprit : find_culprits(body, units_of(subgraph), std::move(cause), attempt)) {
      CompileFailure& failure = failures.emplace_back();
      failure.cause = std::move(culprit.cause);
      for (const NodeId inside : culprit.nodes) {
        const NodeId node = subgraph.nodes().base()[index_of(inside)];
        failure.nodes.push_back(label(graph, node));
        failure.operators.push_back(graph.op(node).name);
        condemned_[{&graph.data(), node}] = failures.size() - 1;
      }
    }
  }

  /// An eviction has one reason, so it takes the condemned nodes of one cause, and the others
  /// follow as the rest is offered again. Starting in the middle keeps those rounds few.
  [[nodiscard]] std::optional<Evict> eviction_from(const Subgraph& subgraph) const {
    std::vector<std::pair<NodeId, std::string_view>> condemned;
    for (const NodeView node : subgraph.nodes()) {
      const auto found = condemned_.find({&node.graph().data(), node.id()});
      if (found != condemned_.end())
        condemned.emplace_back(node.id(), failures[found->second].cause);
    }
    if (condemned.empty()) return std::nullopt;
    const std::string_view chosen = condemned[condemned.size() / 2].second;
    Evict eviction{.reason = fmt::format("it does not compile: {}", chosen)};
    for (const auto& [node, cause] : condemned) {
      if (cause == chosen) eviction.nodes.push_back(node);
    }
    return eviction;
  }

  std::shared_ptr<CreateProperty> inner_;
  Toolchain toolchain_;
  Duplicates duplicates_;
  /// The position in `failures` for each node at fault, in the top graph or a body.
  std::map<std::pair<const GraphData*, NodeId>, std::size_t> condemned_;
  /// These keep their kernels in the cache, where the executables of the result find them.
  std::vector<Executable> in_use_;
};

}  // namespace

CompiledPartition partition_and_compile(const Graph& graph, std::span<const Backend> backends,
                                        const std::shared_ptr<CompileCache>& cache,
                                        const PassOptions& options, Duplicates duplicates) {
  std::map<std::string, Toolchain> toolchain_of_domain;
  std::vector<std::shared_ptr<CompilingProperty>> stand_ins;
  std::vector compiling(std::from_range, backends);
  for (Backend& backend : compiling) {
    if (!backend.compiler) continue;
    const Toolchain toolchain{backend, options.options, cache};
    toolchain_of_domain.emplace(std::string(fused_domain_prefix) + backend.name, toolchain);
    for (std::shared_ptr<Property>& property : backend.properties) {
      if (auto creator = std::dynamic_pointer_cast<CreateProperty>(property)) {
        property = stand_ins.emplace_back(
            std::make_shared<CompilingProperty>(std::move(creator), toolchain, duplicates));
      }
    }
  }
  if (toolchain_of_domain.empty()) std::ranges::for_each(backends, require_compiler);

  CompiledPartition result{.partition = partition(graph, compiling, options)};
  for (const auto& stand_in : stand_ins) {
    result.failures.append_range(stand_in->failures);
    result.open += stand_in->open;
  }
  const Graph& made = result.partition.graph;
  const std::set older(std::from_range, graph.data().regions);
  for (const FusedRegion& fused : made.data().fused) {
    const auto toolchain = toolchain_of_domain.find(made.op(fused.node).domain);
    if (toolchain == toolchain_of_domain.end()) continue;
    if (older.contains(made.data().regions[fused.source])) continue;
    const Executable executable(made.fused_body(fused.node), toolchain->second);
    executable.compile();
    result.executables.emplace(fused.node, executable);
  }
  return result;
}

CompiledPartition partition_and_compile(const Graph& graph, const Toolchain& toolchain,
                                        PassOptions options, Duplicates duplicates) {
  options.options = toolchain.options;
  return partition_and_compile(graph, std::span(&toolchain.backend, 1), toolchain.cache, options,
                               duplicates);
}

}  // namespace dagcut
