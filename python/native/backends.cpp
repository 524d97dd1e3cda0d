#include "backends.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "dagcut/job/load_backend.hpp"
#include "dagcut/partition/registry.hpp"
#include "dagcut/support/text.hpp"

#include "module.hpp"
#include "views.hpp"

namespace dagcut::python {
namespace {

bool is_a(nb::handle object, const char* module, const char* type) {
  return nb::isinstance(object, imported(module, type));
}

class PythonSelector final : public Selector {
 public:
  PythonSelector(nb::handle self, std::shared_ptr<Windows> windows)
      : self_(hold(self)),
        windows_(std::move(windows)),
        alone_(is_a(self, "dagcut.selector", "NodeSelector")) {}

  bool select(NodeView seed) override {
    scope_ = &seed.scope();
    return ask("select", seed);
  }
  bool select_input(NodeView member, NodeView producer) override {
    return ask("select_input", member, producer);
  }
  bool select_output(NodeView member, NodeView consumer) override {
    return ask("select_output", member, consumer);
  }

  void filter(std::vector<NodeView>& region) override {
    in_python([&] {
      const Loan loan(*windows_, *scope_);
      region = vector_from(
          self_->attr("filter")(handles_of(loan.window(), region)),
          [&](nb::handle node) { return (*scope_)[node_from(node, scope_->graph(), "filter")]; });
    });
  }

  void reset() override { ask("reset"); }

  [[nodiscard]] bool judges_nodes_alone() const noexcept override { return alone_; }
  [[nodiscard]] const nb::object& self() const noexcept { return *self_; }

 private:
  bool ask(const char* method, auto... nodes) {
    return in_python([&] {
      const Loan loan(*windows_, *scope_);
      return is_true(self_->attr(method)(loan(nodes)...));
    });
  }

  Held self_;
  std::shared_ptr<Windows> windows_;
  /// The seed's. It lives for as long as the selector is asked anything.
  const GraphView* scope_ = nullptr;
  bool alone_;
};

nb::object candidate_of(const Candidate& candidate, const std::shared_ptr<Window>& window) {
  const auto* selector = dynamic_cast<const PythonSelector*>(candidate.selector);
  return imported("dagcut.backend", "Candidate")(handles_of(window, candidate.nodes),
                                                 selector ? selector->self() : nb::none());
}

nb::object feed_of(const Feed& feed) {
  return imported("dagcut.replacement", "Feed")(
      feed.port ? nb::cast(*feed.port) : nb::none(),
      to_python(feed.weight ? feed.weight->name : ""),
      feed.weight ? array_of(feed.weight->tensor) : nb::none());
}

std::optional<std::size_t> port_from(nb::handle port) {
  return optional_from(port, number_from<std::size_t>);
}

std::vector<Feed> feeds_from(nb::handle feeds) {
  return vector_from(imported("dagcut.replacement", "as_feeds")(feeds), [](nb::handle feed) {
    return Feed{.port = port_from(feed.attr("port")),
                .weight = optional_from(feed.attr("weight"), [&](nb::handle array) {
                  return Feed::Weight{text_from(feed.attr("name")), tensor_from(array)};
                })};
  });
}

Decision decision_from(nb::handle decision, const Graph& graph) {
  const auto text = [&](const char* field) { return text_from(decision.attr(field)); };
  imported("dagcut.replacement", "check_decision")(decision);
  if (is_a(decision, "dagcut.replacement", "Decline")) return Decline{text("reason")};
  if (is_a(decision, "dagcut.replacement", "Evict")) {
    const auto id_from = [&](nb::handle node) { return node_from(node, graph, "create"); };
    return Evict{vector_from(decision.attr("nodes"), id_from), text("reason")};
  }
  const auto op_from = [&](nb::handle name) {
    return Operator{.name = text_from(name),
                    .domain = text("domain"),
                    .version = number_from<std::int64_t>(decision.attr("version"))};
  };
  const auto ports_from = [](nb::handle ports) { return vector_from(ports, port_from); };
  return Replacement{.op = optional_from(decision.attr("op"), op_from),
                     .name = text("name"),
                     .attributes = attributes_from(decision.attr("attributes")),
                     .inputs = optional_from(decision.attr("inputs"), feeds_from),
                     .outputs = optional_from(decision.attr("outputs"), ports_from)};
}

/// `dagcut.Subgraph`.
struct SubgraphHandle {
  std::weak_ptr<const Subgraph> lent;
  std::shared_ptr<Window> window;

  [[nodiscard]] Subgraph view() const {
    const auto subgraph = lent.lock();
    if (!subgraph) raise_expired("subgraph");
    return *subgraph;
  }
};

/// Marks a property as written in Python.
struct PythonSide {
  Held self;
  std::shared_ptr<Windows> windows = std::make_shared<Windows>();
};

/// The hooks that both kinds of property have.
template <class Kind>
class PythonProperty : public Kind, public PythonSide {
 public:
  explicit PythonProperty(nb::handle property)
      : Kind(text_from(property.attr("name"))), PythonSide{hold(property)} {
    this->attributes = attributes_from(property.attr("attributes"));
  }

  std::unique_ptr<Selector> make_selector() override {
    return in_python([&] {
      return std::make_unique<PythonSelector>(self->attr("_checked_selector")(), windows);
    });
  }

  void before_pass(const Graph& graph, const Attributes& options) override {
    in_python([&] { self->attr("before_pass")(GraphHandle(graph), dict_of(options)); });
  }

  void after_pass(const Graph& graph, const Attributes& options) override {
    windows->clear();
    in_python([&] { self->attr("after_pass")(GraphHandle(graph), dict_of(options)); });
  }
};

class PythonCreate final : public PythonProperty<CreateProperty> {
 public:
  explicit PythonCreate(nb::handle property) : PythonProperty(property) {
    grouping = grouping_named(text_from(property.attr("grouping"))).value();
    ports = text_from(property.attr("ports")) == "per_use" ? Ports::per_use : Ports::per_value;
    limits = limits_from(property.attr("limits"));
  }

  std::vector<Use> uses_to_unshare(const GraphView& view) override {
    return in_python([&] {
      const Graph& graph = view.graph();
      return vector_from(self->attr("_checked_uses")(GraphHandle(graph)), [&](nb::handle use) {
        return Use{node_from(use[0], graph, "uses_to_unshare"), number_from<std::uint32_t>(use[1])};
      });
    });
  }

  void prepare_inputs(const Subgraph& subgraph, std::vector<Feed>& feeds) override {
    lend(subgraph, [&](const SubgraphHandle& handle) {
      feeds = feeds_from(self->attr("prepare_inputs")(handle, list_of(feeds, feed_of)));
    });
  }

  Decision create(const Subgraph& subgraph) override {
    Decision decision;
    lend(subgraph, [&](const SubgraphHandle& handle) {
      decision = decision_from(self->attr("create")(handle), subgraph.scope().graph());
    });
    return decision;
  }

 private:
  void lend(const Subgraph& subgraph, const std::function<void(const SubgraphHandle&)>& hook) {
    in_python([&] {
      const Loan loan(*windows, subgraph.scope());
      const auto lent = std::make_shared<const Subgraph>(subgraph);
      hook({lent, loan.window()});
    });
  }
};

class PythonAdjust final : public PythonProperty<AdjustProperty> {
 public:
  using PythonProperty::PythonProperty;

  void adjust(const Candidate& candidate, Edits& edits) override {
    in_python([&] {
      const GraphView& view = candidate.nodes.front().scope();
      const Loan loan(*windows, view);
      const nb::object changes = self->attr("_edits_for")(candidate_of(candidate, loan.window()));
      for (const nb::handle change : changes) {
        const NodeView node = view[node_from(change[0], view.graph(), "adjust")];
        if (const auto value = optional_from(change[2], attribute_from)) {
          edits.set(node, text_from(change[1]), *value);
        } else {
          edits.remove(node, text_from(change[1]));
        }
      }
    });
  }
};

std::shared_ptr<Property> property_from(nb::handle property) {
  property.attr("_check")();
  if (is_a(property, "dagcut.backend", "AdjustProperty")) {
    return std::make_shared<PythonAdjust>(property);
  }
  return std::make_shared<PythonCreate>(property);
}

TypeRule type_rule_from(nb::handle rule) {
  const auto infer = [infer = hold(rule.attr("infer"))](std::span<const Type> inputs,
                                                        const Attributes& attributes) {
    return in_python([&] {
      const nb::list types = list_of(inputs, [](const Type& type) { return to_python(type); });
      return vector_from((*infer)(types, dict_of(attributes)), type_from);
    });
  };
  return {text_from(rule.attr("domain")), text_from(rule.attr("op")), infer};
}

void bind_subgraph(nb::module_& module) {
  using Self = const SubgraphHandle&;
  nb::class_<SubgraphHandle>(module, "Subgraph", "A subgraph on offer to a property.")
      .def_prop_ro("id", [](Self self) { return self.view().id(); })
      .def_prop_ro("nodes", [](Self self) { return handles_of(self.window, self.view().nodes()); })
      .def_prop_ro("inputs",
                   [](Self self) { return handles_of(self.window, self.view().inputs()); })
      .def_prop_ro("outputs",
                   [](Self self) { return handles_of(self.window, self.view().outputs()); })
      .def_prop_ro("feeds", [](Self self) { return list_of(self.view().feeds(), feed_of); })
      .def_prop_ro("candidates",
                   [](Self self) {
                     return list_of(self.view().candidates(), [&](const Candidate& candidate) {
                       return candidate_of(candidate, self.window);
                     });
                   })
      .def("extract", [](Self self) { return GraphHandle(self.view().extract()); })
      .def("__repr__", [](Self self) {
        if (self.lent.expired()) return to_python("<Subgraph, expired>");
        return to_python(fmt::format("<Subgraph {} of {}>", self.view().id(),
                                     counted(self.view().nodes().size(), "node")));
      });
}

}  // namespace

Backend backend_from(nb::handle backend) {
  if (nb::isinstance<nb::str>(backend)) return load_backend(text_from(backend));
  backend.attr("_check")();
  return {.name = text_from(backend.attr("name")),
          .description = text_from(backend.attr("description")),
          .attributes = attributes_from(backend.attr("attributes")),
          .properties = vector_from(backend.attr("properties"), property_from),
          .operators = vector_from(backend.attr("operators"), text_from),
          .type_rules = vector_from(backend.attr("type_rules"), type_rule_from)};
}

bool calls_python(const Backend& backend) noexcept {
  return std::ranges::any_of(backend.properties, [](const auto& property) {
    return dynamic_cast<const PythonSide*>(property.get()) != nullptr;
  });
}

void bind_backends(nb::module_& module) {
  bind_subgraph(module);
  module.def("register_backend", [](nb::handle name, nb::handle factory) {
    register_backend(text_from(name), [factory = hold(factory)] {
      return in_python([&] { return backend_from((*factory)()); });
    });
  });
  module.def("unregister_backend",
             [](nb::handle name) { return unregister_backend(text_from(name)); });
  module.def("backends", [] {
    nb::dict described;
    for (const BackendListing& backend : list_backends()) {
      described[to_python(backend.name)] = to_python(backend.description);
    }
    return described;
  });
}

}  // namespace dagcut::python
