#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dagcut/analysis/advice.hpp"
#include "dagcut/graph/scopes.hpp"
#include "dagcut/partition/pass.hpp"

// What became of each of the user's nodes, and why, however many properties ran in turn.
// Names are as the model has them: "dagcut/analysis/report.hpp" makes them safe to show.

namespace dagcut {

/// Positions in an Explanation's lists, which span all bodies and properties.
enum class NodeIndex : std::uint32_t {};
enum class SubgraphIndex : std::uint32_t {};
/// One create property's turn.
enum class PassIndex : std::uint32_t {};

/// A node of the user's, or a subgraph that an earlier property made.
using Stop = std::variant<NodeIndex, SubgraphIndex>;
using Path = std::vector<Stop>;

enum class Place : std::uint8_t {
  host,
  subgraph,
  constant,      ///< It is a weight.
  fused_before,  ///< The model came with it offloaded.
};

struct Refusal {
  PassIndex pass{};  ///< `none` if the run skipped the property.
  Reason reason{};
};

struct NodeAccount {
  /// Where it is in `Explanation::scopes`. A copy has its original's.
  ScopeId scope{};
  NodeId id{};
  Place place = Place::host;
  /// The outermost one that holds it.
  SubgraphIndex subgraph = none<SubgraphIndex>;
  /// The node that stands for it in the graph from which that subgraph was cut.
  NodeId member = none<NodeId>;
  /// Counts from 1 among the private copies that a property had made of one node.
  std::uint32_t copy = 0;
  NodeIndex copied_for = none<NodeIndex>;
  /// From each property that left it.
  std::vector<Refusal> refusals{};
};

struct SubgraphAccount {
  /// Its node's.
  std::string name{};
  PassIndex pass{};
  /// Where it is in its pass's plan.
  const Layout* layout = nullptr;
  SubgraphId id{};
  /// A later subgraph that took its replacement.
  SubgraphIndex within = none<SubgraphIndex>;
};

struct PassAccount {
  const Plan* plan = nullptr;
  const Trace* trace = nullptr;
  /// Of the graph that it saw.
  Scopes scopes;
  /// What each node of that graph stands for.
  IdMap<ScopeId, IdMap<NodeId, Stop>> stops{};
};

/// A path that enters a property's nodes `bound` times, so no legal result has fewer subgraphs.
/// Neighbours on it share an edge, or a unit.
struct Proof {
  PassIndex pass{};
  std::uint32_t bound = 0;
  Path path{};
};

/// Copies share the partition, into which the accounts point.
struct Explanation {
  std::shared_ptr<const Partition> partition{};
  /// Of the graph that the run began with.
  Scopes scopes;
  IdMap<PassIndex, PassAccount> passes{};
  /// Those of each scope in turn, then the copies.
  IdMap<NodeIndex, NodeAccount> nodes{};
  IdMap<SubgraphIndex, SubgraphAccount> subgraphs{};
  /// All nodes but constant ones. A body's follow their owner, and a subgraph's are in a row.
  std::vector<NodeIndex> running_order{};
  /// One for each property and body that has subgraphs. The bounds sum to the summary's.
  std::vector<Proof> proofs{};
  /// Left to the caller: see `advise`.
  std::optional<Advice> advice{};

  [[nodiscard]] const Summary& summary() const noexcept { return partition->summary; }

  [[nodiscard]] std::string name(NodeIndex node) const;
  [[nodiscard]] const std::string& op(NodeIndex node) const noexcept;
  /// The bodies around it, such as "loop/body/if/then_branch"; empty in the top graph.
  [[nodiscard]] std::string body(NodeIndex node) const;
  /// For a node on the host: the last refusal that says more than "not listed", else the first.
  [[nodiscard]] const Refusal& main_refusal(NodeIndex node) const noexcept;
  /// Empty for `none`.
  [[nodiscard]] std::string_view backend(PassIndex pass) const noexcept;
};

/// `partition` must come from a run with `PassOptions::explain`. Linear time.
[[nodiscard]] Explanation explain(Partition partition);

/// Partitions, explains and advises. It never fails for `require_all`.
[[nodiscard]] Explanation explain(const Graph& graph, std::span<const Backend> backends,
                                  const PassOptions& options = {});

/// Sets up a run to give reasons, and not to fail for `require_all`.
void prepare_to_explain(std::span<Backend> backends, PassOptions& options);

/// The host's nodes of one operator that share a main reason.
struct HostGroup {
  ReasonKind kind{};
  std::string constraint{};
  std::string op{};
  std::size_t nodes = 0;
  /// The first of them to run.
  NodeIndex example{};
};

/// Those of one kind and constraint are in a row, and the largest come first.
[[nodiscard]] std::vector<HostGroup> host_groups(const Explanation& explanation);

/// The nodes of this name, else those with an output of this name. A body's node also answers to
/// its body, a '/' and its name. Throws Error, with the nearest names, if there is none.
[[nodiscard]] std::vector<NodeIndex> find_nodes(const Explanation& explanation,
                                                std::string_view name);

/// The same, but it also throws if there are several.
[[nodiscard]] NodeIndex find_node(const Explanation& explanation, std::string_view name);

/// Why two nodes do not share a subgraph.
struct Separation {
  enum class Cause : std::uint8_t {
    together,       ///< They do.
    not_offloaded,  ///< One or both are in none.
    properties,     ///< Different properties took them.
    bodies,         ///< They are in different graphs or bodies.
    path,           ///< `path` runs from one to the other through a node that was not accepted.
    limit,          ///< `limit` parts them.
    subgraph_path,  ///< As `path`, but from one's subgraph to the other's.
    grouping,       ///< Nothing forbids it, but the grouping does not merge them.
  };

  NodeIndex first{};
  NodeIndex second{};
  Cause cause = Cause::together;
  /// A shortest one. Neighbours on it share an edge or, for `subgraph_path`, a subgraph.
  Path path{};
  std::optional<Reason> limit{};
};

/// Linear time.
[[nodiscard]] Separation why_apart(const Explanation& explanation, NodeIndex first,
                                   NodeIndex second);

}  // namespace dagcut
