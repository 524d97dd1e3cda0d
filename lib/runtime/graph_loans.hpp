#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "dagcut/c/graph.h"
#include "dagcut/graph/graph.hpp"

namespace dagcut::c {

/// How the weights that lie in files are shown.
enum class Weights : std::uint8_t {
  as_stored,  ///< Not read until the plugin asks.
  in_memory,  ///< Read now, once for all loans, so that a plugin that keeps them shares them.
};

/// Shows graphs to one plugin backend. No array that has an entry for each node or value is
/// copied, and a graph that is lent again keeps what the plugin put in its slot.
class GraphLoans {
 public:
  explicit GraphLoans(Weights weights = Weights::as_stored) noexcept : weights_(weights) {}

  /// Linear in the graph's tables, weights, bodies and fused nodes, the first time.
  [[nodiscard]] std::shared_ptr<const DagcutGraph> lend(const Graph& graph);

  /// Ends each loan as soon as nobody holds it.
  void forget() noexcept {
    graphs_.clear();
    catalogues_.clear();
  }

  /// The same, except for `graph` and its tables.
  void forget_all_but(const Graph& graph) noexcept;

 private:
  struct LentCatalogue;
  struct LentGraph;

  Weights weights_;
  std::map<const GraphTables*, std::shared_ptr<const LentCatalogue>> catalogues_;
  std::map<const GraphData*, std::shared_ptr<const DagcutGraph>> graphs_;
};

}  // namespace dagcut::c
