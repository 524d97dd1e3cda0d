#include "analysis/check/trial.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "dagcut/graph/print.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/pass.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/check/audit.hpp"

namespace dagcut::check {
namespace {

/// All that was seen of one run.
struct Record {
  bool audited = false;
  /// Kept alive, so that the next run's objects have other addresses.
  Backend backend{};
  Witness witness{};
  Trial trial{};
  /// Each property that ran to its end, with the graph that it made.
  std::vector<std::pair<const Property*, Graph>> results{};
};

/// Stands in for a property, and reports on it. Its selectors are the property's own, since hooks
/// rely on their type.
template <class Kind>
class Spy : public Kind {
 public:
  Spy(Kind& inner, Record& record)
      : Kind(inner.name), inner_(inner), record_(record), position_(record.trial.work.size()) {
    this->attributes = inner.attributes;
    record.trial.work.push_back({inner.name});
  }

  std::unique_ptr<Selector> make_selector() final {
    return watch("select", [&] { return inner_.make_selector(); });
  }

  void before_pass(const Graph& graph, const Attributes& options) override {
    record_.witness.enter(inner_);
    watch("before_pass", [&] { inner_.before_pass(graph, options); });
    if (record_.audited) audit_selectors(graph, inner_, record_.witness);
  }

  void after_pass(const Graph& graph, const Attributes& options) final {
    watch("after_pass", [&] { inner_.after_pass(graph, options); });
    record_.results.emplace_back(&inner_, graph);
  }

 protected:
  [[nodiscard]] Kind& inner() const noexcept { return inner_; }
  [[nodiscard]] Witness& witness() const noexcept { return record_.witness; }
  auto watch(std::string_view hook, const auto& work) { return witness().watch(hook, work); }

  void tally(const auto& nodes) {
    BackendCheck::Work& work = record_.trial.work[position_];
    ++work.groups;
    for (const NodeView node : nodes) {
      ++work.nodes;
      record_.trial.taken.insert({node.op().name, node.op().domain + '.' + node.op().name});
    }
  }

 private:
  Kind& inner_;
  Record& record_;
  std::size_t position_;
};

class CreateSpy final : public Spy<CreateProperty> {
 public:
  using Spy::Spy;

  void before_pass(const Graph& graph, const Attributes& options) override {
    Spy::before_pass(graph, options);
    grouping = inner().grouping;
    ports = inner().ports;
    limits = inner().limits;
    if (!limits.boundary_type) return;
    limits.boundary_type = [this](const Type& type) {
      return watch("boundary_type", [&] { return inner().limits.boundary_type(type); });
    };
  }

  std::vector<Use> uses_to_unshare(const GraphView& graph) override {
    return watch("uses_to_unshare", [&] { return inner().uses_to_unshare(graph); });
  }

  void prepare_inputs(const Subgraph& subgraph, std::vector<Feed>& feeds) override {
    watch("prepare_inputs", [&] { inner().prepare_inputs(subgraph, feeds); });
  }

  Decision create(const Subgraph& subgraph) override {
    Decision decision = watch("create", [&] { return inner().create(subgraph); });
    if (const auto* replacement = std::get_if<Replacement>(&decision)) {
      tally(subgraph.nodes());
      for (const Feed& feed : replacement->inputs.value_or(subgraph.feeds())) vet(feed, subgraph);
    }
    return decision;
  }

 private:
  /// The pass checks that ports add up. These are the mistakes that it lets through.
  void vet(const Feed& feed, const Subgraph& subgraph) {
    if (!feed.weight) return;
    const Tensor& tensor = feed.weight->tensor;
    const ByteSize size = size_of(tensor.type());
    const bool is_plain = tensor.external() == nullptr && tensor.type().storage == Storage::dense;
    if (is_plain && size.exact && tensor.bytes().size() != size.bytes) {
      witness().accuse(
          FaultKind::illegal_rewiring, "create",
          fmt::format("the new weight {} has {}, but {} takes {}", in_quotes(feed.weight->name),
                      counted(tensor.bytes().size(), "byte"), printable(to_string(tensor.type())),
                      size.bytes));
    }
    if (!feed.port || *feed.port >= subgraph.inputs().size()) return;
    const ValueView replaced = subgraph.inputs()[static_cast<std::ptrdiff_t>(*feed.port)];
    if (replaced.is_constant()) return;
    witness().accuse(FaultKind::illegal_rewiring, "create",
                     fmt::format("the weight {} replaces {}, which changes as the model runs",
                                 in_quotes(feed.weight->name), in_quotes(replaced.name())));
  }
};

class AdjustSpy final : public Spy<AdjustProperty> {
 public:
  using Spy::Spy;

  void adjust(const Candidate& candidate, Edits& edits) override {
    watch("adjust", [&] { inner().adjust(candidate, edits); });
    tally(candidate.nodes);
  }
};

void run(Record& record, const Graph& graph, const PassOptions& options) {
  Backend spies{.name = record.backend.name, .attributes = record.backend.attributes};
  spies.attributes.remove("require_all");  // These graphs have host nodes on purpose.
  for (const auto& property : record.backend.properties) {
    if (auto* creator = dynamic_cast<CreateProperty*>(property.get())) {
      spies.add<CreateSpy>(*creator, record);
    } else {
      spies.add<AdjustSpy>(dynamic_cast<AdjustProperty&>(*property), record);
    }
  }
  try {
    std::ignore = partition(graph, spies, options);
  } catch (const BackendError& error) {
    if (!record.witness.has_begun()) throw;
    record.witness.accuse(error);
    record.trial = {};
  }
}

/// What `print_graph` leaves out: the nodes' names and the tensors' contents.
bool agree_in_detail(const Graph& one, const Graph& other) {
  const auto agree = [](const Scope& a, const Scope& b) {
    const auto same_attributes = [&](NodeId node) {
      return a.graph.attributes(node) == b.graph.attributes(node);
    };
    return a.graph.data().node_names == b.graph.data().node_names &&
           a.graph.data().tensors == b.graph.data().tensors &&
           std::ranges::all_of(a.graph.nodes(), same_attributes);
  };
  return std::ranges::equal(Scopes(one), Scopes(other), agree);
}

std::optional<std::string> difference(const Graph& one, const Graph& other) {
  const std::string first = print_graph(one);
  const std::string second = print_graph(other);
  if (first != second) {
    return printable(fmt::format("one run makes `{}`, and another `{}`", first, second));
  }
  if (agree_in_detail(one, other)) return std::nullopt;
  if (one.data().node_names == other.data().node_names) {
    return "two runs make different weights, or name the nodes of a body differently";
  }
  return printable(fmt::format("one run names the nodes {}, and another {}",
                               names(one, one.nodes()), names(other, other.nodes())));
}

void compare(const Record& first, Record& later) {
  for (const auto& [one, other] : std::views::zip(first.results, later.results)) {
    if (auto detail = difference(one.second, other.second)) {
      later.witness.enter(*other.first);
      return later.witness.accuse(FaultKind::non_determinism, "", std::move(*detail));
    }
  }
}

}  // namespace

Trial run_trial(const BackendFactory& make, const Sketch& sketch, const Attributes& options,
                int repeats) {
  const Graph graph = build(sketch);
  // The audit asks extra questions, so its result is not among those compared.
  std::deque<Record> records;
  for (int number = 0; number <= repeats; ++number) {
    Record& record = records.emplace_back(number == 0, make());
    run(record, graph,
        {.options = options, .grouping = sketch.grouping, .explain = number % 2 == 0});
    if (number > 1) compare(records[1], record);
    if (!record.witness.faults.empty()) break;
  }
  Trial trial = std::move(records.front().trial);
  trial.faults = std::move(records.back().witness.faults);
  for (Fault& fault : trial.faults) {
    fault.graph = graph;
    fault.grouping = sketch.grouping;
  }
  return trial;
}

}  // namespace dagcut::check
