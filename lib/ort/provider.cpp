#include "ort/provider.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/analysis/explanation.hpp"
#include "dagcut/backends/built_in.hpp"
#include "dagcut/job/load_backend.hpp"
#include "dagcut/job/options.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/effort.hpp"
#include "analysis/wording.hpp"
#include "ort/fused_node.hpp"
#include "ort/import.hpp"

namespace dagcut::ort {
namespace {

/// ONNX Runtime keeps a provider's options among the session's, behind its name in lower case.
ProviderOptions own_options(const OrtSessionOptions& options, std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::string prefix = "ep." + name + '.';
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(&options, &entries));
  ProviderOptions own;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key.starts_with(prefix)) own.emplace(key.substr(prefix.size()), value);
  }
  return own;
}

Session session_for(std::string name, const OrtSessionOptions& options, const OrtLogger& logger) {
  const ProviderOptions own = own_options(options, name);
  const auto path = own.find(journal_key);
  return {std::move(name), own, Ort::Logger(&logger),
          Journal(path == own.end() ? std::nullopt : std::optional(path->second))};
}

void fuse(std::span<const OrtNode* const> nodes, bool holds_weights,
          OrtEpGraphSupportInfo& support) {
  const OrtNodeFusionOptions options{.ort_version_supported = ORT_API_VERSION,
                                     .drop_constant_initializers = holds_weights};
  Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(&support, nodes.data(),
                                                                      nodes.size(), &options));
}

/// ONNX Runtime expands the other standard operators that have bodies, which fails once a body
/// holds a fused node, and a custom operator may rely on the exact form of its own.
bool may_enter(Ort::ConstGraph graph) {
  const Ort::ConstNode owner = graph.GetParentNode();
  return owner == nullptr ||
         (owner.GetDomain().empty() &&
          std::ranges::contains(std::array{"If", "Loop", "Scan"}, owner.GetOperatorType()));
}

/// The same each time that ONNX Runtime shows this graph, and different for each body.
std::string identity_of(Ort::ConstGraph graph) {
  const Ort::ConstNode owner = graph.GetParentNode();
  if (owner == nullptr) return "";
  return fmt::format("{}/{}/{}", fmt::join(names_of(owner.GetOutputs()), ","), graph.GetName(),
                     fmt::join(names_of(graph.GetOutputs()), ","));
}

std::vector<std::string> pins_for(const ImportedGraph& imported,
                                  const std::vector<std::string>& wanted) {
  std::set<std::string_view> names;
  for (const NodeId node : imported.graph.nodes()) {
    names.insert(imported.graph.name(node));
    for (const ValueId value : imported.graph.outputs(node))
      names.insert(imported.graph.name(value));
  }
  std::vector<std::string> pins(std::from_range, std::views::keys(imported.withheld));
  // The others may be meant for another of the model's graphs.
  std::ranges::copy_if(wanted, std::back_inserter(pins),
                       [&](const std::string& pin) { return !pin.empty() && names.contains(pin); });
  return pins;
}

/// Where a partition put each of ONNX Runtime's nodes.
struct Whereabouts {
  std::map<std::string_view, SubgraphIndex> subgraph_of_value;
  IdMap<SubgraphIndex, std::vector<NodeRecord>> members;
  std::vector<NodeRecord> host;

  Whereabouts(const ImportedGraph& imported, const Explanation& explanation)
      : members(explanation.subgraphs.size()) {
    const Graph& graph = imported.graph;
    const Mirror mirror(graph);
    const GraphView view(graph, mirror);
    for (const NodeIndex index : explanation.running_order) {
      const NodeAccount& account = explanation.nodes[index];
      NodeRecord record{.name = std::string(graph.name(account.id)),
                        .op = graph.op(account.id).name,
                        .output = std::string(key_of(graph, account.id)),
                        .flops = effort_of(view[account.id]).flops};
      if (account.place == Place::subgraph) {
        members[account.subgraph].push_back(std::move(record));
        for (const ValueId value : graph.outputs(account.id)) {
          subgraph_of_value.emplace(graph.name(value), account.subgraph);
        }
      } else if (const auto why = imported.withheld.find(record.output);
                 why == imported.withheld.end()) {
        record.reason = to_text(explanation.main_refusal(index).reason);
        host.push_back(std::move(record));
      } else if (!is_compiled(imported.nodes.at(record.output))) {
        record.reason = why->second;
        host.push_back(std::move(record));
      }
    }
  }

 private:
  static bool is_compiled(Ort::ConstNode node) {
    return provider_of(node) != nullptr || is_context_node(node);
  }
};

}  // namespace

void Session::record(const CompileFailure& failure) {
  const std::string nodes = failure.nodes.empty()
                                ? "a subgraph"
                                : printable(fmt::to_string(fmt::join(failure.nodes, ", ")));
  const std::string text = fmt::format("dagcut leaves {} on the CPU: {}", nodes, failure.cause);
  ORT_CXX_LOG_NOEXCEPT(logger, ORT_LOGGING_LEVEL_WARNING, text.c_str());
  journal.failure(failure);
}

Provider::Provider(std::string name, const OrtSessionOptions& options, const OrtLogger& logger)
    : OrtEp{},
      session_(session_for(std::move(name), options, logger)),
      makes_context_model_(Ort::ConstSessionOptions(&options).GetConfigEntryOrDefault(
                               "ep.context_enable", "0") == "1") {
  journalled([&] {
    session_.settings = read_settings(session_.options);
    session_.toolchain = {load_backend(session_.settings.backend), session_.settings.pass.options};
    auto& [backend, own, cache] = session_.toolchain;
    require_compiler(backend);
    require_known_options({&backend, 1}, own);
    if (session_.settings.threads > 0 && !own.has("threads")) {
      own.set("threads", std::int64_t{session_.settings.threads});
    }
  });
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEp* self) noexcept {
    return static_cast<const Provider*>(self)->session_.provider_name.c_str();
  };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    return status_of(
        [&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), *support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** /*graphs*/, const OrtNode** nodes, std::size_t count,
               OrtNodeComputeInfo** functions, OrtNode** context_nodes) noexcept {
    auto& provider = *static_cast<Provider*>(self);
    return status_of([&] {
      provider.journalled([&] { provider.hand_over({nodes, count}, functions, context_nodes); });
    });
  };
  // The provider owns them, as ONNX Runtime would not release those of a failed call.
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo**, std::size_t) noexcept {};
}

Provider::~Provider() = default;

void Provider::journalled(const std::function<void()>& work) try {
  work();
} catch (const Error& error) {
  session_.journal.error(error);
  throw;
}

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo& support) {
  claims_.clear();
  if (!may_enter(graph)) return;
  std::vector<Claim> claims;
  try {
    claims = plan(graph);
  } catch (const std::exception&) {
    // ONNX Runtime would only log a failure here, and go on without the provider. So the provider
    // takes any node, and fails when it is asked to compile that.
    postponed_ = std::current_exception();
    const auto nodes = graph.GetNodes();
    const auto free = std::ranges::find_if(nodes, [](auto node) { return !provider_of(node); });
    if (free == nodes.end()) throw;
    return fuse(std::array<const OrtNode*, 1>{*free}, false, support);
  }
  for (Claim& claim : claims) {
    fuse(claim.members, claim.body.has_value(), support);
    const auto shared = std::make_shared<const Claim>(std::move(claim));
    for (const std::string& output : shared->subgraph.outputs) claims_.emplace(output, shared);
  }
}

std::vector<Provider::Claim> Provider::plan(Ort::ConstGraph graph) {
  const Backend& backend = session_.toolchain.backend;
  const ImportedGraph imported = import_graph(graph, backend.type_rules);
  std::vector<Claim> claims;
  for (const auto& [output, node] : imported.nodes) {
    if (provider_of(node) != nullptr) continue;
    if (auto loaded = load_context_node(node, backend)) {
      claims.push_back({.subgraph = *std::move(loaded),
                        .members = {node},
                        .records = {{node.GetName(), node.GetOperatorType(), output}}});
    }
  }

  PassOptions options = session_.settings.pass;
  options.explain = true;
  options.limits.pinned = pins_for(imported, options.limits.pinned);
  options.limits.boundary_type = [](const Type& type) {
    return type.is_tensor() && bit_width(type.element);
  };
  CompiledPartition compiled =
      partition_and_compile(imported.graph, session_.toolchain, options, Duplicates::forbidden);
  for (const CompileFailure& failure : compiled.failures) session_.record(failure);
  const Graph result = compiled.partition.graph;
  const Mirror mirror(result);
  Whereabouts where(imported, explain(std::move(compiled.partition)));

  for (const auto& [node, executable] : compiled.executables) {
    // ONNX Runtime has no use for a node without outputs.
    if (mirror.consumers(node).empty() &&
        std::ranges::none_of(result.outputs(node),
                             [&](ValueId one) { return result.is_output(one); })) {
      continue;
    }
    Claim claim{.subgraph = {executable}, .body = result.fused_body(node)};
    for (const std::size_t position : executable.arguments()) {
      claim.subgraph.inputs.emplace_back(result.name(result.inputs(node)[position]));
    }
    for (const ValueId value : result.outputs(node)) {
      claim.subgraph.outputs.emplace_back(result.name(value));
    }
    claim.records.swap(where.members[where.subgraph_of_value.at(key_of(result, node))]);
    for (const NodeRecord& record : claim.records) {
      claim.members.push_back(imported.nodes.at(record.output));
    }
    claims.push_back(std::move(claim));
  }
  for (NodeRecord& left : std::views::join(where.members)) {
    left.reason = "its subgraph is unused, or did not become a fused node";
    where.host.push_back(std::move(left));
  }
  if (!session_.settings.second_try) session_.journal.host(identity_of(graph), where.host);
  return claims;
}

void Provider::hand_over(std::span<const OrtNode* const> nodes, OrtNodeComputeInfo** functions,
                         OrtNode** context_nodes) {
  if (postponed_) std::rethrow_exception(postponed_);
  std::vector<Ort::Node> contexts;
  for (const auto [i, pointer] : std::views::enumerate(nodes)) {
    const Ort::ConstNode node(pointer);
    const Claim& claim = *claims_.at(names_of(node.GetOutputs()).at(0));
    functions[i] =
        fused_.emplace_back(std::make_unique<FusedNode>(session_, node, claim.subgraph, claim.body))
            .get();
    if (makes_context_model_) {
      contexts.push_back(
          make_context_node(node.GetName(), claim.subgraph, session_.toolchain.backend));
    }
    if (!session_.settings.second_try) session_.journal.subgraph(claim.records);
  }
  std::ranges::transform(contexts, context_nodes, &Ort::Node::release);
  claims_.clear();
  if (!session_.settings.second_try) session_.journal.counts(*session_.toolchain.cache);
}

}  // namespace dagcut::ort
