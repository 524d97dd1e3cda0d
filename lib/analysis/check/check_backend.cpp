#include "dagcut/analysis/check_backend.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/graph/print.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/check/generator.hpp"
#include "analysis/check/trial.hpp"

namespace dagcut {
namespace {

using check::Sketch;
using check::Trial;

/// Shrinking finds a local minimum, so it starts from several graphs.
constexpr int shrinks_a_fault = 8;
constexpr int usual_repeats = 2;
/// Enough to see a coin toss on all but one graph in 2,000.
constexpr int repeats_against_chance = 12;

auto identity_of(const Fault& fault) { return std::tuple(fault.kind, fault.property, fault.hook); }

auto bulk_of(const Fault& fault) {
  return std::tuple(fault.graph.data().depth, fault.graph.node_count(), fault.grouping.has_value(),
                    fault.graph.value_count());
}

class Checker {
 public:
  Checker(const BackendFactory& make, const CheckOptions& options)
      : make_(make), options_(options) {}

  BackendCheck run() && {
    const Backend backend = make_();
    validate(backend);
    check_.backend = backend.name;
    for (const auto& property : backend.properties) check_.work.push_back({property->name});

    const check::Generator generator(backend);
    const auto hard_shapes = generator.hard_shapes(options_.seed);
    Activity activity("Checking graphs", hard_shapes.size() + options_.random_graphs);
    for (const Sketch& sketch : hard_shapes) {
      examine(sketch);
      ++check_.hard_graphs;
      activity.step();
    }
    while (check_.random_graphs < options_.random_graphs) {
      examine(generator.random_graph(options_.seed, check_.random_graphs++));
      activity.step();
    }

    const std::set listed(std::from_range, backend.operators);
    std::ranges::set_difference(listed, taken_, std::back_inserter(check_.untaken));
    for (auto& [_, found] : found_) check_.faults.push_back(std::move(found.smallest));
    return std::move(check_);
  }

 private:
  struct Found {
    Fault smallest;
    int shrinks = 0;
  };

  void examine(const Sketch& sketch) {
    Trial trial = run_trial(make_, sketch, options_.options, usual_repeats);
    // A node in an If stands in both branches.
    for (const Sketch::Node& node : sketch.nodes) check_.nodes += node.condition ? 3 : 1;
    for (auto [total, own] : std::views::zip(check_.work, trial.work)) {
      total.nodes += own.nodes;
      total.groups += own.groups;
    }
    taken_.merge(trial.taken);

    std::set<decltype(identity_of({}))> seen;
    for (const Fault& fault : trial.faults) {
      if (!seen.insert(identity_of(fault)).second) continue;
      Found& found = found_.try_emplace(identity_of(fault), fault).first->second;
      if (found.shrinks++ >= shrinks_a_fault) continue;
      Fault smaller = shrunk(fault, sketch);
      if (bulk_of(smaller) < bulk_of(found.smallest)) found.smallest = std::move(smaller);
    }
  }

  [[nodiscard]] Fault shrunk(Fault fault, const Sketch& sketch) const {
    const int repeats =
        fault.kind == FaultKind::non_determinism ? repeats_against_chance : usual_repeats;
    // Shrinking moves on to every sketch that shows the fault, so the last one seen is the least.
    std::ignore = shrink(sketch, [&](const Sketch& simpler) {
      auto faults = run_trial(make_, simpler, options_.options, repeats).faults;
      const auto same = std::ranges::find(faults, identity_of(fault), identity_of);
      if (same != faults.end()) fault = std::move(*same);
      return same != faults.end();
    });
    return fault;
  }

  const BackendFactory& make_;
  const CheckOptions& options_;
  BackendCheck check_;
  std::set<std::string> taken_;
  std::map<decltype(identity_of({})), Found> found_;
};

std::string to_text(const Fault& fault) {
  const Graph& graph = fault.graph;
  std::string text =
      fmt::format("\n{} in property {}{}{}\n  {}\n", name_of(fault.kind), in_quotes(fault.property),
                  fault.hook.empty() ? "" : ", hook ", fault.hook, fault.detail);
  text += fmt::format("  smallest graph ({}){}{}:\n", counted(graph.node_count(), "node"),
                      fault.grouping ? ", with --grouping " : "",
                      fault.grouping ? name_of(*fault.grouping) : "");
  for (const ValueId value : graph.values()) {
    if (graph.producer(value)) continue;
    text += fmt::format("    {}: {}\n", graph.name(value), to_string(graph.type(value)));
  }
  for (const NodeId node : graph.nodes())
    text += "    " + printable(print_node(graph, node)) + '\n';
  if (!graph.outputs().empty()) text += "    outputs: " + names(graph, graph.outputs()) + '\n';
  return text;
}

}  // namespace

std::string_view name_of(FaultKind kind) noexcept {
  switch (kind) {
    case FaultKind::non_determinism:
      return "non-determinism";
    case FaultKind::broken_hook:
      return "broken hook";
    case FaultKind::broken_reset:
      return "state not restored";
    case FaultKind::not_alone:
      return "nodes not judged alone";
    case FaultKind::illegal_rewiring:
      return "illegal rewiring";
  }
  return "unknown fault";
}

bool BackendCheck::is_vacuous() const noexcept {
  return std::ranges::all_of(work, [](const Work& own) { return own.nodes == 0; });
}

BackendCheck check_backend(const BackendFactory& make, const CheckOptions& options) {
  return Checker(make, options).run();
}

std::string to_text(const BackendCheck& check) {
  std::string text = fmt::format("backend {}: {} in hard shapes and {} at random, with {}\n",
                                 in_quotes(check.backend), counted(check.hard_graphs, "graph"),
                                 with_commas(check.random_graphs), counted(check.nodes, "node"));
  for (const BackendCheck::Work& work : check.work) {
    text += fmt::format("  property {} took {} in {}\n", in_quotes(work.property),
                        counted(work.nodes, "node"), counted(work.groups, "group"));
  }
  if (!check.untaken.empty()) {
    text +=
        printable(fmt::format("  never taken, so not checked: {}", fmt::join(check.untaken, ", ")));
    text += '\n';
  }
  for (const Fault& fault : check.faults) text += to_text(fault);
  if (check.passed()) text += "no faults\n";
  return text;
}

}  // namespace dagcut
