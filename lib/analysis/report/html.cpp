// Fills in report.html. The model's text goes only into one JSON object, which run.js reads.

#include <map>
#include <utility>

#include <boost/unordered/unordered_flat_map.hpp>

#include "dagcut/analysis/report.hpp"
#include "dagcut/support/text.hpp"

#include "analysis/json.hpp"
#include "analysis/wording.hpp"

namespace dagcut {
namespace {

// #embed is new in C++26, and an extension before.
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wc23-extensions"
#else
#pragma GCC diagnostic ignored "-Wc++26-extensions"
#endif
constexpr unsigned char page[] = {
#embed "report.html"
};
constexpr unsigned char style[] = {
#embed "report.css"
};
constexpr unsigned char script[] = {
#embed "widgets.js" suffix(, )
#embed "run.js" suffix(, )
#embed "picture.js" suffix(, )
#embed "timeline.js" suffix(, )
#embed "report.js"
};
#pragma GCC diagnostic pop

std::string_view as_text(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Writes each repeated text once, and its number elsewhere.
class Texts {
 public:
  std::uint32_t number(std::string text) {
    const auto [entry, is_new] =
        numbers_.try_emplace(std::move(text), static_cast<std::uint32_t>(all_.size()));
    if (is_new) all_.push_back(printable(entry->first));
    return entry->second;
  }

  [[nodiscard]] const std::vector<std::string>& all() const noexcept { return all_; }

 private:
  boost::unordered_flat_map<std::string, std::uint32_t> numbers_;
  std::vector<std::string> all_;
};

class ReportData {
 public:
  explicit ReportData(const Explanation& explanation) : explanation_(explanation) {}

  std::string run(std::string_view title) && {
    json_.begin_object().member("title", printable(title));
    write_figures(json_.key("figures").begin_object(), explanation_.summary());
    json_.end_object();
    write_nodes();
    write_subgraphs();
    write_printable_advice();
    json_.member("texts", texts_.all());
    return std::move(json_.end_object()).finish();
  }

 private:
  void write_column(std::string_view key, const auto& cell) {
    json_.member(key, std::views::transform(explanation_.running_order, cell));
  }

  /// In running order, with a column for each fact.
  void write_nodes() {
    const auto& nodes = explanation_.nodes;
    const auto reason = [&](NodeIndex node) -> const Reason* {
      return nodes[node].place == Place::host ? &explanation_.main_refusal(node).reason : nullptr;
    };
    json_.key("nodes").begin_object();
    write_column("name", [&](NodeIndex node) { return printable(explanation_.name(node)); });
    write_column("op", [&](NodeIndex node) { return texts_.number(explanation_.op(node)); });
    write_column("body", [&](NodeIndex node) { return texts_.number(explanation_.body(node)); });
    write_column("subgraph", [&](NodeIndex node) -> std::int64_t {
      if (nodes[node].place == Place::subgraph) return index_of(nodes[node].subgraph);
      return nodes[node].place == Place::host ? -1 : -2;
    });
    write_column("reason", [&](NodeIndex node) {
      const Reason* own = reason(node);
      return texts_.number(own == nullptr ? "" : heading_of(own->kind, own->constraint));
    });
    write_column("detail", [&](NodeIndex node) {
      return texts_.number(reason(node) == nullptr ? "" : reason(node)->detail);
    });
    json_.end_object();
  }

  /// Each is [name, type, bytes, whether that is exact, whether it is a weight].
  void write_ports(std::string_view key, const Graph& graph, std::span<const ValueId> values) {
    json_.key(key).begin_array();
    for (const ValueId value : values) {
      const ByteSize size = size_of(graph.type(value));
      json_.begin_array().value(texts_.number(std::string(graph.name(value))));
      json_.value(texts_.number(to_string(graph.type(value)))).value(size.bytes);
      json_.value(size.exact ? 1 : 0).value(graph.is_weight(value) ? 1 : 0).end_array();
    }
    json_.end_array();
  }

  void write_subgraphs() {
    json_.key("subgraphs").begin_array();
    for (const SubgraphAccount& subgraph : explanation_.subgraphs) {
      const PassAccount& pass = explanation_.passes[subgraph.pass];
      const Graph& graph = pass.scopes[subgraph.layout->scope].graph;
      json_.begin_object().member("name", printable(subgraph.name));
      json_.member("backend", texts_.number(pass.plan->backend));
      json_.member("property", texts_.number(pass.plan->property));
      write_ports("inputs", graph, subgraph.layout->inputs[subgraph.id]);
      write_ports("outputs", graph, subgraph.layout->outputs[subgraph.id]);
      json_.end_object();
    }
    json_.end_array();
  }

  void write_printable_advice() {
    Advice advice = explanation_.advice.value_or(Advice{});
    for (auto* pieces : {&advice.operators, &advice.combinations}) {
      for (Advice::Acceptance& piece : *pieces) {
        for (std::string& op : piece.operators) op = printable(op);
      }
    }
    for (auto& piece : advice.relaxations) piece.constraint = printable(piece.constraint);
    write_advice(json_, advice);
  }

  const Explanation& explanation_;
  JsonWriter json_{JsonWriter::Style::compact};
  Texts texts_;
};

/// In JSON a '<' can only be in a string, where its escape keeps HTML from seeing a tag.
std::string for_script_element(std::string json) {
  if (!json.contains('<')) return json;
  return {std::from_range,
          json | std::views::split('<') | std::views::join_with(std::string_view("\\u003c"))};
}

}  // namespace

std::string to_html(const Explanation& explanation, std::string_view title) {
  std::string html(as_text(page));
  const auto fill = [&](std::string_view slot, std::string_view text) {
    html.replace(html.find(slot), slot.size(), text);
  };
  fill("/*STYLE*/", as_text(style));
  fill("/*SCRIPT*/", as_text(script));
  // Last, so that no name is taken for a slot.
  fill("/*DATA*/", for_script_element(ReportData(explanation).run(title)));
  return html;
}

}  // namespace dagcut
