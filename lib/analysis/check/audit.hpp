#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dagcut/analysis/check_backend.hpp"

namespace dagcut::check {

/// Which hook of a backend is running, and what has been found wrong. Faults have no graph yet.
class Witness {
 public:
  void enter(const Property& property) { property_ = property.name; }
  [[nodiscard]] bool has_begun() const noexcept { return !hook_.empty(); }

  /// Runs a hook, and notes whether it came back.
  template <class Work>
  auto watch(std::string_view hook, const Work& work) {
    hook_ = hook;
    try {
      return work();
    } catch (...) {
      threw_ = true;
      throw;
    }
  }

  /// Lays a fault at the door of the current property.
  void accuse(FaultKind kind, std::string_view hook, std::string detail);
  /// Blames the last hook for what ended the run.
  void accuse(const BackendError& error);

  std::vector<Fault> faults;

 private:
  std::string property_;
  std::string_view hook_;
  bool threw_ = false;
};

/// Runs the property's selectors over a graph and its bodies. After each region it resets the
/// selector and asks it all again, and it puts each node that is judged alone to a fresh selector.
void audit_selectors(const Graph& graph, Property& property, Witness& witness);

}  // namespace dagcut::check
