#include "dagcut/partition/pass.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/partition/apply.hpp"
#include "dagcut/support/interruption.hpp"
#include "dagcut/support/text.hpp"

#include "partition/adjustment.hpp"
#include "partition/blame.hpp"
#include "partition/duplication.hpp"
#include "partition/pins.hpp"
#include "partition/planner.hpp"
#include "partition/rehearsal.hpp"
#include "partition/skipping.hpp"
#include "partition/tally.hpp"

namespace dagcut {
namespace {

using Clock = std::chrono::steady_clock;

/// Runs `work`, and lays whatever it throws at the property's door.
void on_behalf_of(const Backend& backend, const Property& property, const auto& work) {
  const auto place = [&] {
    return fmt::format("backend {}, property {}", in_quotes(backend.name),
                       in_quotes(property.name));
  };
  blaming(place, work);
}

void require_known_pins(const Graph& graph, const std::vector<std::string>& pinned) {
  const auto unknown = unknown_nodes(graph, pinned);
  if (!unknown) return;
  throw Error(fmt::format("there is no node {} to pin", in_quotes(unknown->first)),
              unknown->nearest ? "the nearest name is " + in_quotes(*unknown->nearest) : "");
}

/// Names the first node on the host, with the reason that the last property had.
std::string first_reason(const std::vector<Trace>& traces) {
  if (traces.empty()) return "no property ran";
  const Scopes scopes(traces.back().graph);
  for (const ScopeId scope : scopes.keys()) {
    for (const auto& [node, reason] : traces.back().scopes[scope].reasons) {
      return fmt::format("{}: {}{}{}", describe(scopes[scope].graph, node), name_of(reason.kind),
                         reason.detail.empty() ? "" : ": ", printable(reason.detail));
    }
  }
  return {};
}

void require_all_offloaded(const Partition& partition) {
  const Summary& summary = partition.summary;
  if (summary.host_operators.empty()) return;
  throw Error(fmt::format("all nodes must be offloaded, but the host would keep {} ({}); first, {}",
                          with_commas(summary.nodes - summary.offloaded),
                          printable(fmt::format(
                              "{}", fmt::join(std::views::keys(summary.host_operators), ", "))),
                          first_reason(partition.traces)),
              "`dagcut explain` gives the reason for each");
}

/// A property that a run calls on.
struct Turn {
  const Backend* backend;
  Property* property;

  [[nodiscard]] bool creates() const { return dynamic_cast<CreateProperty*>(property) != nullptr; }
};

std::vector<Turn> turns_of(std::span<const Backend> backends, const Attributes& options) {
  std::vector<Turn> turns;
  for (const Backend& backend : backends) {
    for (const auto& property : backend.properties) {
      on_behalf_of(backend, *property, [&] {
        if (runs(backend, *property, options)) turns.emplace_back(&backend, property.get());
      });
    }
  }
  return turns;
}

struct Rehearsal {
  const MirroredScopes& graph;
  const Supposition& supposition;
};

/// A run in progress: the graph so far, and the stages that led to it.
class Run {
 public:
  explicit Run(const Graph& graph, bool refine = false) : refine_(refine) { result_.graph = graph; }
  explicit Run(const Rehearsal& rehearsal) : rehearsal_(&rehearsal) {
    result_.graph = rehearsal.graph.top();
  }

  void execute(const Backend& backend, Property& property, const PassOptions& options) {
    property.before_pass(result_.graph, options.options);
    if (auto* adjuster = dynamic_cast<AdjustProperty*>(&property)) {
      Adjustment adjustment = planning([&] { return plan_adjustment(result_.graph, *adjuster); });
      adjustment.backend = backend.name;
      adjustment.property = property.name;
      commit(std::move(adjustment));
    } else {
      create(backend, dynamic_cast<CreateProperty&>(property), options);
    }
    property.after_pass(result_.graph, options.options);
  }

  /// Ends a rehearsal: the subgraphs so far, and those that `property` would make.
  std::size_t count_with(const Backend& backend, CreateProperty& property,
                         const PassOptions& options) {
    property.before_pass(result_.graph, options.options);
    const MirroredScopes& graph = prepare(property);
    Planner::Settings settings = settings_for(backend, property, options);
    settings.count_only = rehearsal_->supposition.last_never_refuses;
    std::size_t count = result_.summary.subgraphs;
    if (settings.count_only) return count + Planner(graph, property, settings).count();
    settings.first_serial = count_replacements(graph.scopes);
    for (const Layout& layout : Planner(graph, property, settings).settle().layouts) {
      count += layout.members.size();
    }
    return count;
  }

  void commit(Adjustment adjustment) {
    result_.graph = apply(result_.graph, adjustment);
    result_.summary.adjusted += adjustment.edits.size();
    result_.stages.emplace_back(std::move(adjustment));
  }

  void commit(Duplication duplication) {
    result_.graph = apply(result_.graph, duplication);
    result_.stages.emplace_back(std::move(duplication));
  }

  void commit(Plan plan, const Scopes& scopes, const Replacements& replacements) {
    result_.graph = fuse(scopes, plan, replacements);
    tally_plan(scopes, plan, result_.summary);
    result_.stages.emplace_back(std::move(plan));
  }

  void replay(const Plan& plan, std::span<const Backend> backends, const Attributes& options) {
    require_fit(result_.graph, plan);
    if (!plan.needs_backend) return commit(plan, Scopes(result_.graph), {});
    const auto backend = std::ranges::find(backends, plan.backend, &Backend::name);
    if (backend == backends.end()) throw missing_backend(plan);
    validate(*backend);
    Property& property = backend->property(plan.property);
    on_behalf_of(*backend, property, [&] {
      auto* creator = dynamic_cast<CreateProperty*>(&property);
      if (creator == nullptr) throw Error("it no longer creates nodes", "make a new plan");
      property.before_pass(result_.graph, options);
      const MirroredScopes graph(result_.graph);
      commit(plan, graph.scopes, recreate(graph, plan, *creator));
      property.after_pass(result_.graph, options);
    });
  }

  Partition finish() && {
    tally_host(result_.graph, result_.summary);
    result_.summary.rewrite_time = Clock::now() - start_ - result_.summary.plan_time;
    return std::move(result_);
  }

 private:
  /// Counts the time that `work` takes as planning. All other time is rewriting.
  template <class Work>
  std::invoke_result_t<Work> planning(const Work& work) {
    interruption_point();
    const auto start = Clock::now();
    auto outcome = work();
    result_.summary.plan_time += Clock::now() - start;
    return outcome;
  }

  /// The graph as the property will see it, with the copies that it asks for.
  const MirroredScopes& prepare(CreateProperty& property) {
    const auto mirror = [&] {
      if (rehearsal_ != nullptr && &rehearsal_->graph.top().data() == &result_.graph.data()) {
        return &rehearsal_->graph;
      }
      return planning([&] { return &std::as_const(mirrored_.emplace(result_.graph)); });
    };
    const MirroredScopes* graph = mirror();
    Duplication duplication = planning([&] { return plan_duplication(*graph, property); });
    if (duplication.copies.empty()) return *graph;
    commit(std::move(duplication));
    return *mirror();
  }

  [[nodiscard]] Planner::Settings settings_for(const Backend& backend,
                                               const CreateProperty& property,
                                               const PassOptions& options) const {
    Limits callers = options.limits;
    if (callers.max_subgraphs) *callers.max_subgraphs -= result_.summary.subgraphs;
    Planner::Settings settings{.grouping = options.grouping.value_or(property.grouping),
                               .limits = tightest(property.limits, callers),
                               .costs = backend.costs.get(),
                               .options = &options.options};
    if (rehearsal_ == nullptr) {
      settings.explain = options.explain || options.require_all;
      settings.refine = refine_;
    } else if (rehearsal_->supposition.property == &property) {
      settings.supposed = rehearsal_->supposition.operators;
    }
    return settings;
  }

  void create(const Backend& backend, CreateProperty& property, const PassOptions& options) {
    const MirroredScopes& graph = prepare(property);
    Planner::Settings settings = settings_for(backend, property, options);
    settings.first_serial = count_replacements(graph.scopes);
    auto [layouts, replacements, traces, estimate] =
        std::move(*planning([&] {
          return std::make_unique<Planner>(graph, property, settings);
        })).settle();

    if (settings.explain) {
      result_.traces.emplace_back(result_.stages.size(), result_.graph, std::move(traces),
                                  settings.grouping, settings.limits.equal_devices);
    }
    if (auto& total = result_.summary.estimate; estimate && total) {
      total->after -= estimate->before - estimate->after;
    } else if (estimate) {
      total = estimate;
    }
    commit({.fingerprint = rehearsal_ == nullptr ? fingerprint(result_.graph) : 0,
            .backend = backend.name,
            .property = property.name,
            .ports = property.ports,
            .needs_backend = !replacements.empty(),
            .layouts = std::move(layouts)},
           graph.scopes, replacements);
    mirrored_.reset();
  }

  const Rehearsal* rehearsal_ = nullptr;
  bool refine_ = false;
  std::optional<MirroredScopes> mirrored_;
  Clock::time_point start_ = Clock::now();
  Partition result_;
};

}  // namespace

std::size_t count_subgraphs(const MirroredScopes& graph, std::span<const Backend> backends,
                            const PassOptions& options, const Supposition& supposition) {
  std::vector<Turn> turns = turns_of(backends, options.options);
  while (!turns.empty() && !turns.back().creates()) turns.pop_back();
  const Rehearsal rehearsal{graph, supposition};
  Run run(rehearsal);
  std::size_t count = 0;
  for (const Turn& turn : turns) {
    on_behalf_of(*turn.backend, *turn.property, [&] {
      if (&turn != &turns.back()) return run.execute(*turn.backend, *turn.property, options);
      count = run.count_with(*turn.backend, dynamic_cast<CreateProperty&>(*turn.property), options);
    });
  }
  return count;
}

Partition partition(const Graph& graph, std::span<const Backend> backends,
                    const PassOptions& options) {
  std::ranges::for_each(backends, validate);
  const std::vector<Turn> turns = turns_of(backends, options.options);
  PassOptions effective = options;
  effective.require_all |= std::ranges::any_of(backends, [&](const Backend& backend) {
    return backend.attributes.get_or("require_all", false) &&
           allows(backend.attributes, options.options);
  });
  require_known_pins(graph, options.limits.pinned);
  const auto run = [&](bool refine) {
    Run own(graph, refine);
    for (const auto [backend, property] : turns) {
      on_behalf_of(*backend, *property, [&] { own.execute(*backend, *property, effective); });
    }
    return std::move(own).finish();
  };
  const bool refine = options.options.get_or(refine_option, false);
  // What one property leaves is what the next one gets, so a gain for one may be another's loss.
  std::optional<Partition> plain;
  if (refine && std::ranges::count_if(turns, &Turn::creates) > 1) plain = run(false);
  Partition result = run(refine);
  if (plain && (result.summary.subgraphs != plain->summary.subgraphs ||
                result.summary.boundary_bytes > plain->summary.boundary_bytes)) {
    result = *std::move(plain);
  }
  if (options.explain) result.source = graph;
  if (effective.require_all) require_all_offloaded(result);
  return result;
}

Partition replay(const Graph& graph, std::span<const Stage> stages,
                 std::span<const Backend> backends, const Attributes& options) {
  Run run(graph);
  for (const Stage& stage : stages) {
    std::visit(
        [&]<class Kind>(const Kind& own) {
          if constexpr (std::is_same_v<Kind, Plan>) {
            run.replay(own, backends, options);
          } else {
            run.commit(own);
          }
        },
        stage);
  }
  return std::move(run).finish();
}

}  // namespace dagcut
