#include "views.hpp"

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

#include "module.hpp"

namespace dagcut::python {
namespace {

using namespace nb::literals;

std::string repr_of(const NodeHandle& node) {
  const Graph& graph = node.graph();
  return fmt::format("<Node {} ({})>", in_quotes(label(graph, node.id)),
                     printable(graph.op(node.id).name));
}

std::string repr_of(const ValueHandle& handle) {
  const ValueView value = handle.view();
  if (value.is_omitted()) return "<Value, omitted>";
  return fmt::format("<Value {}: {}>", in_quotes(value.name()), printable(to_string(value.type())));
}

/// What still works when a handle has expired.
template <class Id>
nb::class_<Handle<Id>> bind_handle(nb::module_& module, const char* name, const char* doc) {
  using Self = Handle<Id>;
  return nb::class_<Self>(module, name, doc)
      .def_prop_ro("id", [](const Self& self) { return index_of(self.id); })
      .def("__hash__", [](const Self& self) { return index_of(self.id); })
      .def(
          "__eq__",
          [](const Self& a, const Self& b) {
            return a.id == b.id && a.window->shows(b.window->graph());
          },
          nb::is_operator())
      .def("__repr__", [name](const Self& self) {
        return to_python(self.window->is_open() ? repr_of(self)
                                                : fmt::format("<{}, expired>", name));
      });
}

nb::dict bodies_of(const NodeHandle& node) {
  nb::dict bodies;
  for (const Body& body : node.graph().bodies(node.id)) {
    bodies[to_python(body.label)] = GraphHandle(body.graph);
  }
  return bodies;
}

bool refuse(const NodeHandle& node, const nb::str& reason, const nb::str& constraint) {
  Reason built{ReasonKind::constraint, text_from(reason), text_from(constraint)};
  return node.view().refuse([&] { return std::move(built); });
}

void bind_node(nb::module_& module) {
  using Self = const NodeHandle&;
  bind_handle<NodeId>(module, "Node", "One operation of a graph.")
      .def_prop_ro("name", [](Self self) { return to_python(self.graph().name(self.id)); })
      .def_prop_ro("label", [](Self self) { return to_python(label(self.graph(), self.id)); })
      .def_prop_ro("op", [](Self self) { return to_python(self.graph().op(self.id).name); })
      .def_prop_ro("domain", [](Self self) { return to_python(self.graph().op(self.id).domain); })
      .def_prop_ro("version", [](Self self) { return self.graph().op(self.id).version; })
      .def_prop_ro("device", [](Self self) { return to_python(self.graph().device(self.id)); })
      .def_prop_ro("attributes",
                   [](Self self) { return dict_of(self.graph().attributes(self.id)); })
      .def(
          "attribute",
          [](Self self, const nb::str& name, const nb::object& fallback) {
            const AttributeValue* value = self.graph().attribute(self.id, text_from(name));
            return value != nullptr ? value_of(*value) : fallback;
          },
          "name"_a, "default"_a = nb::none())
      .def_prop_ro("inputs",
                   [](Self self) { return handles_of(self.window, self.graph().inputs(self.id)); })
      .def_prop_ro("outputs",
                   [](Self self) { return handles_of(self.window, self.graph().outputs(self.id)); })
      .def_prop_ro("producers",
                   [](Self self) { return handles_of(self.window, self.view().producers()); })
      .def_prop_ro("consumers",
                   [](Self self) { return handles_of(self.window, self.view().consumers()); })
      .def_prop_ro("bodies", bodies_of)
      .def_prop_ro("fused_body",
                   [](Self self) -> nb::object {
                     if (!self.graph().traits(self.id).fused) return nb::none();
                     return nb::cast(GraphHandle(self.graph().fused_body(self.id)));
                   })
      .def_prop_ro("is_free", [](Self self) { return self.view().is_free(); })
      .def("refuse", refuse, "reason"_a, nb::kw_only(), "constraint"_a = "");
}

void bind_value(nb::module_& module) {
  using Self = const ValueHandle&;
  bind_handle<ValueId>(module, "Value", "What flows along the edges of a graph.")
      .def_prop_ro("name", [](Self self) { return to_python(self.view().name()); })
      .def_prop_ro("type", [](Self self) { return to_python(self.view().type()); })
      .def_prop_ro("is_omitted", [](Self self) { return self.view().is_omitted(); })
      .def_prop_ro("is_graph_output", [](Self self) { return self.view().is_graph_output(); })
      .def_prop_ro("is_weight", [](Self self) { return self.view().is_weight(); })
      .def_prop_ro("is_constant", [](Self self) { return self.view().is_constant(); })
      .def_prop_ro("producer",
                   [](Self self) -> nb::object {
                     const auto node = self.view().producer();
                     return node ? nb::cast(NodeHandle{self.window, node->id()}) : nb::none();
                   })
      .def_prop_ro("consumers",
                   [](Self self) { return handles_of(self.window, self.view().consumers()); })
      .def("array", [](Self self) {
        const Tensor* tensor = self.view().tensor();
        return tensor != nullptr ? array_of(*tensor) : nb::none();
      });
}

}  // namespace

void raise_expired(std::string_view what) {
  raise("ExpiredViewError",
        fmt::format("this {} was lent to a callback, and cannot be used after it", what),
        "copy what you need, such as a name or an id, while the callback runs");
}

void Window::require_open() const {
  if (!is_open()) raise_expired("node or value");
}

const GraphView& Window::view() {
  require_open();
  if (view_ == nullptr) view_ = &own_view_.emplace(graph_, own_mirror_.emplace(graph_));
  return *view_;
}

Loan::Loan(Windows& windows, const GraphView& view) {
  auto& window = windows[&view.graph().data()];
  if (!window) window = std::make_shared<Window>(view.graph());
  window_ = window;
  window_->lent_ = true;
  outer_ = std::exchange(window_->view_, &view);
}

NodeId node_from(nb::handle node, const Graph& graph, std::string_view source) {
  imported("dagcut._checks", "expect")(to_python(fmt::format("a node from {}", source)), node,
                                       nb::type<NodeHandle>());
  const auto& handle = nb::cast<const NodeHandle&>(node);
  if (!handle.window->shows(graph)) {
    throw Error(fmt::format("{} gave a node of another graph or body", source));
  }
  return handle.id;
}

void bind_views(nb::module_& module) {
  module.attr("element_types") =
      list_of(element_type_names(), [](std::string_view name) { return to_python(name); });
  module.def("type_text", [](nb::handle type) { return to_python(to_string(type_from(type))); });
  module.def("printable", [](nb::handle text) { return to_python(printable(text_from(text))); });
  bind_node(module);
  bind_value(module);
}

}  // namespace dagcut::python
