#include <iterator>
#include <map>

#include <fmt/format.h>

#include "dagcut/analysis/report.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/wording.hpp"

namespace dagcut {
namespace {

/// The inside of a quoted label. Graphviz reads backslash escapes and HTML entities there, and
/// refuses very long strings.
std::string escaped(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string text;
  for (const char letter : printable(name.substr(0, longest))) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
    if (letter == '&') text += "amp;";
  }
  return name.size() > longest ? text + "..." : text;
}

class DotWriter {
 public:
  explicit DotWriter(const Explanation& explanation) : explanation_(explanation) {
    for (std::uint32_t first = 0; const Scope& scope : explanation.scopes) {
      first_node_.push_back(std::exchange(first, first + scope.graph.node_count()));
    }
    for (const NodeIndex node : explanation.nodes.keys()) {
      const NodeAccount& account = explanation.nodes[node];
      if (account.copy > 0) copies_[{account.copied_for, index(account.scope, account.id)}] = node;
    }
  }

  std::string run(std::string_view title) && {
    add("digraph dagcut {{\n  label=\"{}\"; labelloc=t; fontname=Helvetica; newrank=true;\n",
        escaped(title));
    add("  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, "
        "fontsize=10];\n");
    add("  edge [color=\"#8a93a3\", fontname=Helvetica, fontsize=9];\n");
    const auto same_place = [&](NodeIndex a, NodeIndex b) { return subgraph(a) == subgraph(b); };
    for (const auto nodes : std::views::chunk_by(explanation_.running_order, same_place)) {
      const bool is_cluster = subgraph(nodes.front()) != none<SubgraphIndex>;
      if (is_cluster) open_cluster(subgraph(nodes.front()));
      for (const NodeIndex node : nodes) add_node(node, is_cluster ? 4 : 2);
      if (is_cluster) add("  }}\n");
    }
    for (const NodeIndex node : explanation_.running_order) add_edges(node);
    return std::move(text_) + "}\n";
  }

 private:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] NodeIndex index(ScopeId scope, NodeId node) const {
    return NodeIndex{first_node_[scope] + index_of(node)};
  }

  [[nodiscard]] SubgraphIndex subgraph(NodeIndex node) const {
    return explanation_.nodes[node].subgraph;
  }

  void open_cluster(SubgraphIndex index) {
    static constexpr std::array fills{"#dbe6fd", "#d3f1e6", "#ece0fb", "#fbdfea", "#d6eff7"};
    const SubgraphAccount& account = explanation_.subgraphs[index];
    const auto colour = colours_.try_emplace(explanation_.backend(account.pass), colours_.size());
    add("  subgraph cluster_{} {{\n    label=\"{}\"; style=\"rounded,filled\"; color=\"{}\";\n",
        index_of(index), escaped(account.name), fills.at(colour.first->second % fills.size()));
  }

  void add_node(NodeIndex node, int indent) {
    add("{:{}}n{} [label=\"{}\\n{}", "", indent, index_of(node), escaped(explanation_.op(node)),
        escaped(explanation_.name(node)));
    if (explanation_.nodes[node].place == Place::host) {
      const Reason& reason = explanation_.main_refusal(node).reason;
      add("\\n{}\", fillcolor=\"#fdebc8", escaped(heading_of(reason.kind, reason.constraint)));
    }
    add("\"];\n");
  }

  void add_edge(NodeIndex from, NodeIndex to, std::string_view attributes) {
    if (explanation_.nodes[from].place == Place::constant) return;
    const auto copy = copies_.find({to, from});
    add("  n{} -> n{}{};\n", index_of(copy == copies_.end() ? from : copy->second), index_of(to),
        attributes);
  }

  void add_edges(NodeIndex node) {
    const NodeAccount& account = explanation_.nodes[node];
    const Scope& scope = explanation_.scopes[account.scope];
    bool is_source = true;
    for (const ValueId value : scope.graph.operands(account.id)) {
      const auto producer = value == omitted ? std::nullopt : scope.graph.producer(value);
      if (!producer || scope.graph.is_weight(value)) continue;
      is_source = false;
      const NodeIndex from = index(account.scope, *producer);
      const ByteSize size = size_of(scope.graph.type(value));
      add_edge(from, node,
               subgraph(from) == subgraph(node)
                   ? ""
                   : fmt::format(" [label=\" {}{}\"]", readable_bytes(size.bytes),
                                 size.exact ? "" : "+"));
    }
    for (const OrderEdge edge : scope.graph.order_edges(account.id)) {
      add_edge(index(account.scope, edge.from), node, " [style=dotted]");
    }
    if (is_source && account.scope != ScopeId::top) {
      add_edge(index(scope.parent, scope.owner), node, " [style=dashed]");
    }
  }

  const Explanation& explanation_;
  IdMap<ScopeId, std::uint32_t> first_node_;
  /// By reader and original.
  std::map<std::pair<NodeIndex, NodeIndex>, NodeIndex> copies_;
  std::map<std::string_view, std::size_t> colours_;
  std::string text_;
};

}  // namespace

std::string to_dot(const Explanation& explanation, std::string_view title) {
  return DotWriter(explanation).run(title);
}

}  // namespace dagcut
