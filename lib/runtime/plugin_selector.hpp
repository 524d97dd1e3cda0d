#pragma once

#include <exception>
#include <memory>
#include <utility>

#include "dagcut/partition/selector.hpp"
#include "dagcut/runtime/c_values.hpp"

#include "runtime/graph_loans.hpp"

namespace dagcut::c {

/// A backend that a plugin has opened. It is closed when the last user lets go.
struct OpenBackend {
  std::unique_ptr<const DagcutBackend, std::function<void(const DagcutBackend*)>> handle;
  GraphLoans loans = GraphLoans();
};

/// Carries an exception from a function that a plugin called, around the plugin, to its caller.
class Faults {
 public:
  void guard(const auto& work) const noexcept {
    try {
      work();
    } catch (...) {
      if (!first_) first_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (first_) [[unlikely]] {
      std::rethrow_exception(std::exchange(first_, nullptr));
    }
  }

  /// Like `c::call`, but what `guard` caught meanwhile comes before the plugin's own failure.
  template <class Function, class... Arguments>
  DagcutStatus call(std::string_view callee, Function function, Arguments... arguments) const {
    return c::call(callee, [&](DagcutError* error) {
      const DagcutStatus status = function(arguments..., error);
      rethrow();
      return status;
    });
  }

 private:
  mutable std::exception_ptr first_;
};

/// A table that a hook is given, with the C++ things that its functions work on.
template <class Table, class Self>
struct Lent : Table, Faults {
 private:
  friend Self;

  Lent() : Table{} { this->table = DAGCUT_TABLE(Table); }

  /// Runs `work` on the object behind `table`, for one of the table's functions.
  static void serve(const Table* table, const auto& work) noexcept {
    const Self& self = static_cast<const Self&>(*table);
    self.guard([&] { work(self); });
  }
};

/// One property's tables.
struct OpenProperty {
  std::shared_ptr<OpenBackend> backend;
  DagcutProperty hooks;
  DagcutSelector selector;
};

/// A GraphView as one property of a plugin sees it.
class LentView : public DagcutView, public Faults {
 public:
  /// It lasts as long as `scope`, and shows the selection as it now stands.
  [[nodiscard]] static LentView& of(const GraphView& scope,
                                    const std::shared_ptr<OpenProperty>& owner) {
    LentView& view = scope.memo(owner, [&] { return LentView(scope, *owner); });
    view.scope_ = &scope;
    view.zones = lend_ids(scope.zones()).data;
    view.zone = index_of(scope.zone());
    return view;
  }

  /// Throws Error if the graph has no such node.
  [[nodiscard]] NodeView node(DagcutNode id) const;

  /// Room for `filter`, kept so that no region allocates.
  std::vector<DagcutNode> region;

 private:
  [[gnu::noinline]] LentView(const GraphView& scope, const OpenProperty& owner);

  std::shared_ptr<OpenBackend> backend_;  // So that it is closed after the slots are released.
  const GraphView* scope_;
  std::shared_ptr<const DagcutGraph> graph_;
  OwnedSlot plugins_own_;
};

/// A fresh selector. `owner` must outlive it.
[[nodiscard]] std::unique_ptr<Selector> start_selector(const std::shared_ptr<OpenProperty>& owner);

/// The plugin's state in a selector that `start_selector` made.
[[nodiscard]] void* state_of(Selector& selector) noexcept;

}  // namespace dagcut::c
