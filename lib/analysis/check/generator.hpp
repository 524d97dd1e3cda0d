#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dagcut/partition/backend.hpp"
#include "dagcut/selectors/pattern.hpp"

#include "analysis/check/sketch.hpp"

namespace dagcut::check {

/// Makes graphs from one backend's operators.
class Generator {
 public:
  explicit Generator(const Backend& backend);

  /// Each hard shape, filled with operators in several ways.
  [[nodiscard]] std::vector<Sketch> hard_shapes(std::uint64_t seed) const;
  [[nodiscard]] Sketch random_graph(std::uint64_t seed, std::uint64_t number) const;

 private:
  class Artist;

  std::vector<std::string> operators_;
  /// The backend's own, and the idioms for which it has operators.
  std::vector<Pattern> patterns_;
  bool quantises_ = false;
};

}  // namespace dagcut::check
