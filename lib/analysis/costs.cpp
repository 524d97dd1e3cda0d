#include "dagcut/analysis/costs.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/graph/scopes.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/effort.hpp"

#ifdef DAGCUT_WITH_JSON
#include "dagcut/archive/json.hpp"
#include "dagcut/support/files.hpp"
#endif

namespace dagcut {
namespace {

void require_time(double time, std::string_view what) {
  if (time >= 0 && std::isfinite(time)) return;
  throw Error(fmt::format("{} is {}", what, time), "times must be finite and not negative");
}

void require_rate(double rate, std::string_view what) {
  if (rate > 0 && std::isfinite(rate)) return;
  throw Error(fmt::format("{} is {}", what, rate), "rates must be finite and above 0");
}

void require_sense(const Processor& processor, const std::string& side) {
  require_rate(processor.flops, side + ".flops");
  require_rate(processor.memory_rate, side + ".memory_rate");
  require_time(processor.overhead, side + ".overhead");
  for (const Times* times : {&processor.operators, &processor.nodes}) {
    for (const auto& [name, time] : *times) {
      require_time(time, fmt::format("the {} time of {}", side, in_quotes(name)));
    }
  }
}

std::optional<double> find(const Times& times, std::string_view name) {
  const auto found = times.find(name);
  return found == times.end() ? std::nullopt : std::optional(found->second);
}

/// Prices one graph or body.
class Appraiser {
 public:
  Appraiser(const Costs& costs, const Times& profile, const CostModel::Query& query)
      : costs_(costs), profile_(profile), query_(query) {}

  [[nodiscard]] Prices run() const {
    const Graph& graph = query_.scope.graph();
    Prices prices = Prices::zero_for(graph);
    prices.launch = costs_.launch;
    for (const NodeView node : query_.scope.nodes()) {
      std::tie(prices.host[node.id()], prices.device[node.id()]) =
          times_of(node, is_accepted(node));
    }
    for (const ValueView value : query_.scope.each(graph.values())) {
      if (!may_cross(value)) continue;
      const ByteSize size = size_of(value.type());
      if (!size.exact) refuse(value);
      prices.transfer[value.id()] = static_cast<double>(size.bytes) / costs_.transfer_rate;
    }
    return prices;
  }

 private:
  [[nodiscard]] bool is_accepted(NodeView node) const {
    return query_.accepted[node.id()] != Colour::host;
  }

  [[nodiscard]] bool may_cross(ValueView value) const {
    if (value.is_weight() || value.is_omitted()) return false;
    const auto accepted = [&](NodeView node) { return is_accepted(node); };
    if (value.producer().transform(accepted).value_or(false)) {
      return value.is_graph_output() || !value.consumers().empty();
    }
    // What the host computes from weights alone becomes one more weight.
    return !value.is_constant() && std::ranges::any_of(value.consumers(), accepted);
  }

  [[nodiscard]] std::optional<double> given_time(const Processor& processor, NodeView node) const {
    std::optional<double> time = processor.time ? processor.time(node) : std::nullopt;
    if (!time && &processor == &costs_.host) time = find(profile_, node.name());
    if (!time) time = find(processor.nodes, node.name());
    if (time || processor.operators.empty()) return time;
    time = find(processor.operators, qualified_name(node.op()));
    return time ? time : find(processor.operators, node.op().name);
  }

  /// On the host and on the device. Only an accepted node's must be known.
  [[nodiscard]] std::pair<double, double> times_of(NodeView node, bool accepted) const {
    const Traits traits = node.traits();
    const auto is_fixed = [](ValueView value) { return value.is_constant() || value.is_omitted(); };
    if (traits.constant || traits.fused || traits.offloaded ||
        (!node.outputs().empty() && std::ranges::all_of(node.outputs(), is_fixed))) {
      return {};
    }
    const auto host = given_time(costs_.host, node);
    const auto device = accepted ? given_time(costs_.device, node) : 0.0;
    if (host && device) return {*host, *device};
    const auto estimates =
        traits.has_bodies ? times_in_bodies(node, accepted) : estimate(node, accepted);
    return {host.value_or(estimates.first), device.value_or(estimates.second)};
  }

  [[nodiscard]] std::pair<double, double> times_in_bodies(NodeView node, bool accepted) const {
    std::pair<double, double> total;
    for (const Body& body : node.graph().bodies(node.id())) {
      const Mirror mirror(body.graph);
      const GraphView view(body.graph, mirror);
      for (const NodeView inner : view.nodes()) {
        const auto [host, device] = times_of(inner, accepted);
        total = {total.first + host, total.second + device};
      }
    }
    return total;
  }

  [[nodiscard]] std::pair<double, double> estimate(NodeView node, bool accepted) const {
    const Effort effort = effort_of(node);
    if (accepted && effort.guessed) refuse(*effort.guessed);
    const auto on = [&](const Processor& processor) {
      return processor.overhead +
             std::max(effort.flops / processor.flops, effort.bytes / processor.memory_rate);
    };
    return {on(costs_.host), on(costs_.device)};
  }

  [[noreturn]] void refuse(ValueView value) const {
    throw Error(fmt::format("its costs need the size of {}, which is {}", in_quotes(value.name()),
                            to_string(value.type())),
                way_to_sizes());
  }

  [[nodiscard]] std::string way_to_sizes() const {
    if (query_.model.format() == "mxnet") return "give the types of its values with --types";
    if (query_.model.format() != "onnx")
      return "costs need a model that has the sizes of its values";
    const auto flags = flags_to_fix_sizes(query_.model);
    return flags.empty() ? "try --fold-shapes, or keep the nodes around it on the host with --pin"
                         : fmt::format("give {}", fmt::join(flags, " "));
  }

  const Costs& costs_;
  const Times& profile_;
  const CostModel::Query& query_;
};

class EstimatingModel final : public CostModel {
 public:
  explicit EstimatingModel(Costs costs) : costs_(std::move(costs)) {}

  [[nodiscard]] const Costs& costs() const noexcept { return costs_; }

  Prices prices(const Query& query) override {
    const Attributes& options = query.options;
    const std::string path =
        options.has(profile_option) ? options.get<std::string>(profile_option) : "";
    if (path != path_) {
      profile_ = path.empty() ? Times{} : read_fitting_profile(path, query.model);
      path_ = path;
    }
    return Appraiser(costs_, profile_, query).run();
  }

 private:
  static Times read_fitting_profile(const std::string& path, const Graph& model) {
    Times profile = read_ort_profile(path);
    bool has_host_work = false;
    for (const Scope& scope : Scopes(model)) {
      for (const NodeId node : scope.graph.nodes()) {
        if (profile.contains(scope.graph.name(node))) return profile;
        has_host_work =
            has_host_work || !(scope.graph.traits(node).fused || scope.graph.traits(node).constant);
      }
    }
    if (!has_host_work) return profile;
    throw Error(printable(path) + ": the profile names no node of this model",
                "give the nodes names, and profile with graph optimisations turned off");
  }

  Costs costs_;
  /// The profile last read. Advice asks for prices many times.
  std::string path_;
  Times profile_;
};

#ifdef DAGCUT_WITH_JSON
/// A profile is a list of Chrome trace events. Each run of a node gives one of category "Node",
/// named "<node>_kernel_time", whose "dur" is in microseconds.
Times parse_ort_profile(std::string_view text) {
  constexpr std::string_view suffix = "_kernel_time";
  const JsonDocument document(text);
  std::map<std::string_view, std::vector<double>> runs;
  for (const Json event : document.root().elements()) {
    if (event.find("cat").transform(&Json::string) != "Node") continue;
    const std::string_view name = event["name"].string();
    if (!name.ends_with(suffix) || name == suffix) continue;
    const double time = event["dur"].real();
    if (time < 0) throw event["dur"].error("a time cannot be negative");
    runs[name.substr(0, name.size() - suffix.size())].push_back(time / 1e6);
  }
  if (runs.empty()) throw Error("it has no times of nodes");
  Times times;
  for (auto& [name, all] : runs) {
    const auto median = all.begin() + (std::ssize(all) - 1) / 2;
    std::ranges::nth_element(all, median);
    times.emplace_hint(times.end(), name, *median);
  }
  return times;
}
#endif

}  // namespace

std::shared_ptr<CostModel> cost_model(Costs costs) {
  require_sense(costs.host, "host");
  require_sense(costs.device, "device");
  require_rate(costs.transfer_rate, "transfer_rate");
  require_time(costs.launch, "launch");
  return std::make_shared<EstimatingModel>(std::move(costs));
}

const Costs* costs_of(const CostModel* model) noexcept {
  const auto* own = dynamic_cast<const EstimatingModel*>(model);
  return own != nullptr ? &own->costs() : nullptr;
}

Times read_ort_profile(const std::filesystem::path& path) {
#ifdef DAGCUT_WITH_JSON
  try {
    return parse_ort_profile(InputFile(path).contents());
  } catch (const Error& error) {
    throw Error(error.what(),
                "ONNX Runtime writes a profile if SessionOptions.enable_profiling is set")
        .at(printable(path.string()));
  }
#else
  throw Error("this build cannot read " + printable(path.string()),
              "configure it with -Djson=enabled");
#endif
}

std::vector<std::string> flags_to_fix_sizes(const Graph& graph) {
  std::set<std::string> symbols;
  bool has_unnamed = false;
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph.type(input);
    has_unnamed = has_unnamed || (type.is_tensor() && !type.shape);
    for (const Dim& dim : type.shape.value_or(Shape{})) {
      const bool named = !dim.symbol.empty() && dim.symbol != "?";
      if (named) symbols.insert("--dim " + printable(dim.symbol) + "=N");
      has_unnamed = has_unnamed || (!dim.size && !named);
    }
  }
  std::vector<std::string> flags(symbols.begin(), symbols.end());
  if (has_unnamed) flags.emplace_back("--shape INPUT=1x3x224x224");
  return flags;
}

}  // namespace dagcut
