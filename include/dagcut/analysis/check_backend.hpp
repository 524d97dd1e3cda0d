#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/partition/registry.hpp"

namespace dagcut {

enum class FaultKind : std::uint8_t {
  non_determinism,   ///< Two fresh backends made different things of one graph.
  broken_hook,       ///< A selector or hook threw, or returned nonsense.
  broken_reset,      ///< After `reset`, a selector gave other answers to the same questions.
  not_alone,         ///< A selector claims to judge nodes alone, but earlier ones sway it.
  illegal_rewiring,  ///< A replacement, eviction or unsharing does not fit its subgraph.
};

/// A few words for a person, such as "illegal rewiring".
[[nodiscard]] std::string_view name_of(FaultKind kind) noexcept;

struct Fault {
  FaultKind kind{};
  std::string property{};
  /// Such as "create". Empty if no one hook is to blame.
  std::string hook{};
  /// What happened on `graph`. Safe to print.
  std::string detail{};
  /// The smallest graph found that shows it: no one or two nodes can be taken out.
  Graph graph{};
  /// Set if it only shows when the caller asks for this grouping.
  std::optional<Grouping> grouping{};
};

struct BackendCheck {
  /// What one property did, in the runs that came to their end.
  struct Work {
    std::string property{};
    /// Replaced, or offered to `adjust`.
    std::size_t nodes = 0;
    /// Subgraphs, or candidates to adjust.
    std::size_t groups = 0;
  };

  std::string backend{};
  std::size_t hard_graphs = 0;
  std::size_t random_graphs = 0;
  std::size_t nodes = 0;
  std::vector<Work> work{};
  /// The operators that it lists but never took, so that the check says nothing of them.
  std::vector<std::string> untaken{};
  /// One for each kind, property and hook.
  std::vector<Fault> faults{};

  /// It took no node at all.
  [[nodiscard]] bool is_vacuous() const noexcept;
  [[nodiscard]] bool passed() const noexcept { return faults.empty() && !is_vacuous(); }
};

struct CheckOptions {
  std::uint64_t seed = 0;
  std::size_t random_graphs = 300;
  /// Passed to each property's hooks.
  Attributes options{};
};

/// Runs fresh backends from `make` over the shapes on which partitioners go wrong, and over seeded
/// random graphs. Both are built from `Backend::operators`, with common idioms, quantised units
/// and the patterns of each RepertoireProperty planted in them. A seed always gives the same
/// graphs.
///
/// Failure: throws what `make` throws, and Error if the backend is not valid.
[[nodiscard]] BackendCheck check_backend(const BackendFactory& make,
                                         const CheckOptions& options = {});

/// The report that `dagcut check-backend` prints.
[[nodiscard]] std::string to_text(const BackendCheck& check);

}  // namespace dagcut
