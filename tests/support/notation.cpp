#include "support/notation.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "dagcut/graph/builder.hpp"
#include "dagcut/graph/scopes.hpp"

namespace dagcut::testing {
namespace {

/// A graph or body being built.
struct Frame {
  Frame* outer = nullptr;
  GraphBuilder builder{};
  std::map<std::string, ValueId> values{};
  std::vector<ValueId> captured{};
};

class Parser {
 public:
  Parser(std::string_view text, const std::map<std::string, Type>& types,
         const std::map<std::string, Tensor>& tensors)
      : text_(text), types_(types), tensors_(tensors) {}

  void statements(Frame& frame) {
    do {
      if (eat("outputs:")) {
        for (const auto& name : words()) frame.builder.add_output(find(frame, name));
      } else if (eat("after:")) {
        const NodeId from = node(frame.builder.graph(), word());
        frame.builder.add_order_edge({from, node(frame.builder.graph(), word())});
      } else {
        assignment(frame);
      }
    } while (eat(";"));
  }

  void expect_end() {
    if (!eat("") || !text_.empty()) fail();
  }

 private:
  [[noreturn]] void fail() const { throw std::invalid_argument("stuck at: " + std::string(text_)); }

  bool eat(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \n"), text_.size()));
    const bool found = text_.starts_with(token);
    if (found) text_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!eat(token)) fail();
  }

  std::string word() {
    if (eat("\"\"")) return {};
    std::string found(text_.substr(0, text_.find_first_of(" \n,;=()<>[]{}@")));
    if (found.empty()) fail();
    text_.remove_prefix(found.size());
    return found;
  }

  std::vector<std::string> words() {
    std::vector<std::string> list{word()};
    while (eat(",")) list.push_back(word());
    return list;
  }

  ValueSpec spec(Frame& frame, const std::string& name) const {
    const auto tensor = tensors_.find(name);
    const Tensor* contents = tensor == tensors_.end() ? nullptr : &tensor->second;
    Type type = contents != nullptr ? contents->type() : Type::tensor(ElementType::float32, {4});
    if (types_.contains(name)) type = types_.at(name);
    return {.name = name,
            .type = frame.builder.intern(type),
            .tensor = contents,
            .omitted = name.empty()};
  }

  ValueId find(Frame& frame, const std::string& name) {
    if (name.empty()) return omitted;
    if (frame.values.contains(name)) return frame.values[name];
    if (frame.outer != nullptr) {
      const ValueId outer = frame.captured.emplace_back(find(*frame.outer, name));
      return frame.values[name] =
                 frame.builder.add_bound(Origin::capture, frame.outer->builder.graph(), outer);
    }
    return frame.values[name] = name.starts_with('w') ? frame.builder.add_weight(spec(frame, name))
                                                      : frame.builder.add_input(spec(frame, name));
  }

  Attributes attributes() {
    Attributes found;
    if (!eat("<")) return found;
    do {
      const std::string name = word();
      expect("=");
      if (eat("[")) {
        std::vector<std::int64_t> list;
        for (const auto& item : words()) list.push_back(std::stoll(item));
        expect("]");
        found.set(name, list);
      } else {
        found.set(name, parse_attribute_value(word()));
      }
    } while (eat(","));
    expect(">");
    return found;
  }

  Body body(Frame& frame, std::vector<ValueId>& operands) {
    Frame inner{.outer = &frame};
    statements(inner);
    expect("}");
    const Graph& so_far = inner.builder.graph();
    if (so_far.outputs().empty()) {
      inner.builder.add_output(so_far.outputs(so_far.nodes().back()).back());
    }
    operands.append_range(inner.captured);
    return {.label = "body", .graph = std::move(inner.builder).finish()};
  }

  void assignment(Frame& frame) {
    const auto results = words();
    expect("=");
    const std::string full_name = word();
    const std::size_t dot = full_name.rfind('.');
    const Operator op{.name = full_name.substr(dot + 1),
                      .domain = dot == std::string::npos ? "" : full_name.substr(0, dot)};
    const AttributesId stated = frame.builder.intern(attributes());
    std::vector<ValueId> operands;
    expect("(");
    if (!eat(")")) {
      for (const auto& name : words()) operands.push_back(find(frame, name));
      expect(")");
    }
    std::vector<Body> bodies;
    while (eat("{")) bodies.push_back(body(frame, operands));
    std::vector<ValueSpec> outputs;
    outputs.reserve(results.size());
    for (const auto& name : results) outputs.push_back(spec(frame, name));
    const NodeId added = frame.builder.add_node({
        .op = frame.builder.intern(op),
        .name = results.front(),
        .operands = operands,
        .outputs = outputs,
        .attributes = stated,
        .device = frame.builder.intern_device(eat("@") ? word() : ""),
        .traits = {.constant = op.name == "Constant",
                   .side_effect = op.name == "Print",
                   .random = op.name == "Random",
                   .open_bodies = op.domain.empty() && !bodies.empty(),
                   .projection = op.name == "getitem"},
        .bodies = bodies,
    });
    for (const auto& [name, id] : std::views::zip(results, frame.builder.graph().outputs(added))) {
      frame.values[name] = id;
    }
  }

  std::string_view text_;
  const std::map<std::string, Type>& types_;
  const std::map<std::string, Tensor>& tensors_;
};

template <class Ids>
auto find_named(const Graph& graph, const Ids& all, std::string_view name) {
  for (const auto id : all) {
    if (graph.name(id) == name) return id;
  }
  throw std::invalid_argument("nothing is named " + std::string(name));
}

}  // namespace

Graph parse_graph(std::string_view text, const std::map<std::string, Type>& types,
                  const std::map<std::string, Tensor>& tensors) {
  Parser parser(text, types, tensors);
  Frame top;
  parser.statements(top);
  parser.expect_end();
  return std::move(top.builder).finish();
}

NodeId node(const Graph& graph, std::string_view name) {
  return find_named(graph, graph.nodes(), name);
}

ValueId value(const Graph& graph, std::string_view name) {
  return find_named(graph, graph.values(), name);
}

std::vector<std::string> subgraphs(const Graph& graph) {
  std::vector<std::string> found;
  for (const Scope& scope : Scopes(graph)) {
    for (const NodeId id : scope.graph.nodes()) {
      if (!scope.graph.traits(id).fused) continue;
      const Graph body = scope.graph.fused_body(id);
      found.push_back(fmt::format("{{{}}}: ({}) -> ({})", names(body, body.nodes()),
                                  names(scope.graph, scope.graph.inputs(id)),
                                  names(scope.graph, scope.graph.outputs(id))));
    }
  }
  return found;
}

}  // namespace dagcut::testing
