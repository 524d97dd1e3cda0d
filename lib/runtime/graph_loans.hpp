#pragma once

#include <map>
#include <memory>

#include "dagcut/c/graph.h"
#include "dagcut/graph/graph.hpp"

namespace dagcut::c {

/// Shows graphs to one plugin backend. No array that has an entry for each node or value is
/// copied, and a graph that is lent again keeps what the plugin put in its slot.
class GraphLoans {
 public:
  /// Linear in the graph's tables, weights, bodies and fused nodes, the first time.
  [[nodiscard]] std::shared_ptr<const DagcutGraph> lend(const Graph& graph);

  /// Ends each loan as soon as nobody holds it.
  void forget() noexcept {
    graphs_.clear();
    catalogues_.clear();
  }

 private:
  struct LentCatalogue;
  struct LentGraph;

  std::map<const GraphTables*, std::shared_ptr<const LentCatalogue>> catalogues_;
  std::map<const GraphData*, std::shared_ptr<const DagcutGraph>> graphs_;
};

}  // namespace dagcut::c
