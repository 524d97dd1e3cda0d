#pragma once

#include <map>
#include <memory>
#include <utility>

#include "dagcut/job/inputs.hpp"
#include "dagcut/partition/view.hpp"

#include "convert.hpp"

// Python can keep any object for ever, and a C++ view dies with its call. So Python holds ids and
// a shared Window, which is open only while a view is alive behind it.

namespace dagcut::python {

class Window {
 public:
  /// Open for good, with a view of its own.
  explicit Window(Graph graph) noexcept : graph_(std::move(graph)) {}

  [[nodiscard]] const Graph& graph() const noexcept { return graph_; }
  [[nodiscard]] bool shows(const Graph& graph) const noexcept {
    return &graph.data() == &graph_.data();
  }
  [[nodiscard]] bool is_open() const noexcept { return !lent_ || view_ != nullptr; }
  /// Raises ExpiredViewError unless it is open.
  void require_open() const;
  /// The same.
  [[nodiscard]] const GraphView& view();

 private:
  friend class Loan;

  Graph graph_;
  bool lent_ = false;
  const GraphView* view_ = nullptr;
  std::optional<Mirror> own_mirror_;
  std::optional<GraphView> own_view_;
};

/// `dagcut.Graph`.
struct GraphHandle {
  explicit GraphHandle(Graph graph, Inputs files = {})
      : window(std::make_shared<Window>(std::move(graph))), inputs(std::move(files)) {}

  std::shared_ptr<Window> window;
  /// The files that it came from.
  Inputs inputs;
};

/// `dagcut.Node` and `dagcut.Value`.
template <class Id>
struct Handle {
  std::shared_ptr<Window> window;
  Id id;

  [[nodiscard]] auto view() const { return window->view()[id]; }
  /// Cheaper than `view`, as it needs no mirror.
  [[nodiscard]] const Graph& graph() const {
    window->require_open();
    return window->graph();
  }
};
using NodeHandle = Handle<NodeId>;
using ValueHandle = Handle<ValueId>;

/// `items` are ids or views.
template <class Items>
[[nodiscard]] nb::list handles_of(const std::shared_ptr<Window>& window, Items&& items) {
  return list_of(std::forward<Items>(items), [&]<class Item>(Item item) {
    if constexpr (std::is_enum_v<Item>) {
      return Handle{window, item};
    } else {
      return Handle{window, item.id()};
    }
  });
}

/// Raises unless `node` is a `dagcut.Node` of `graph`. `source` is the hook that gave it.
[[nodiscard]] NodeId node_from(nb::handle node, const Graph& graph, std::string_view source);

/// One property's windows. A node kept from one of its callbacks works in the next on that graph.
using Windows = std::map<const GraphData*, std::shared_ptr<Window>>;

/// Opens a window on `view` for as long as it lives. Needs the GIL.
class Loan {
 public:
  Loan(Windows& windows, const GraphView& view);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { window_->view_ = outer_; }

  [[nodiscard]] const std::shared_ptr<Window>& window() const noexcept { return window_; }
  [[nodiscard]] NodeHandle operator()(NodeView node) const { return {window_, node.id()}; }

 private:
  std::shared_ptr<Window> window_;
  const GraphView* outer_ = nullptr;
};

[[noreturn]] void raise_expired(std::string_view what);

}  // namespace dagcut::python
