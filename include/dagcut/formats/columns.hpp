#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/graph.hpp"

namespace dagcut {

/// One tensor operation of a data pipeline.
struct ColumnStep {
  std::string node{};
  std::string op{};
  /// The parameters as a JSON object, nested transforms included.
  std::string parameters{};
  /// The backend that it was offloaded to; empty on the host.
  std::string backend{};

  friend bool operator==(const ColumnStep&, const ColumnStep&) = default;
};

/// The tensor operations that make one output column of a MindSpore pipeline, in running order.
/// It follows the column through renaming and Zip. Under a Concat it lists each branch in turn.
///
/// Failure: throws Error if `pipeline` is of another format, or gives no such column.
[[nodiscard]] std::vector<ColumnStep> column_steps(const Graph& pipeline, std::string_view column);

}  // namespace dagcut
