#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "dagcut/formats/columns.hpp"
#include "dagcut/job/job.hpp"

// What a model is and what a job did: as text for a person, and as one JSON object.
// Both are safe to print, and end with a line end.

namespace dagcut {

struct ModelInfo {
  struct Port {
    std::string name{};
    Type type{};
  };

  std::string format{};
  /// Those in bodies count, and so do constant ones. A fused node counts as one.
  std::size_t nodes = 0;
  std::size_t fused = 0;
  std::map<std::string, std::size_t> operators{};
  std::size_t weights = 0;
  std::uint64_t weight_bytes = 0;
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
};

/// Linear time. It reads no weight.
[[nodiscard]] ModelInfo info_of(const Graph& graph);

[[nodiscard]] std::string to_text(const ModelInfo& info);
[[nodiscard]] std::string to_json(const ModelInfo& info);

/// What a data pipeline does to one column.
struct Column {
  std::string name{};
  std::vector<ColumnStep> steps{};
};

[[nodiscard]] std::string to_text(const Column& column);
[[nodiscard]] std::string to_json(const Column& column);

[[nodiscard]] std::string to_text(const Outcome& outcome);
[[nodiscard]] std::string to_json(const Outcome& outcome);

}  // namespace dagcut
