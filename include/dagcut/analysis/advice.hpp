#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "dagcut/partition/pass.hpp"

namespace dagcut {

struct Explanation;

/// What a run would give with one thing changed. Each list has the fewest subgraphs first.
struct Advice {
  struct Acceptance {
    std::vector<std::string> operators{};
    /// The one that does best with them.
    std::string backend{};
    /// How many nodes of those operators are on the host now.
    std::size_t nodes = 0;
    std::size_t subgraphs = 0;
  };

  struct Relaxation {
    /// As reasons name it, and as the option `relax` takes it.
    std::string constraint{};
    /// How many nodes on the host fail it first.
    std::size_t nodes = 0;
    std::size_t subgraphs = 0;
  };

  /// One for each operator on the host that some backend does not accept.
  std::vector<Acceptance> operators{};
  /// Two or three operators that save more together than the sum of what they save apart. Each
  /// count is exact, but the search is not exhaustive.
  std::vector<Acceptance> combinations{};
  std::vector<Relaxation> relaxations{};
  /// For each change that could not be priced, the error. Safe to print.
  std::vector<std::string> failures{};
};

/// A model whose own functions are inlined unless a backend lists them.
struct ModelFunctions {
  std::vector<std::string> names{};
  /// The model as these backends would see it.
  std::function<Graph(std::span<const Backend>)> load{};
};

/// Partitions again for each piece of advice, so each count is exact. `backends` and `options` are
/// those that gave the explanation; their selectors and hooks are called many more times.
///
/// A RepertoireProperty accepts an operator by listing it. Any other backend's last create property
/// takes that operator's nodes as units of their own, and is assumed to accept their subgraphs.
///
/// Cost: with one property, less than one plan for each piece. Failure: as `partition`.
[[nodiscard]] Advice advise(const Explanation& explanation, std::span<const Backend> backends,
                            const PassOptions& options = {}, const ModelFunctions& functions = {});

}  // namespace dagcut
