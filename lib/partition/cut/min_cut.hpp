#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "dagcut/support/array.hpp"

namespace dagcut {

/// Puts each vertex on the left or on the right, so that the sum of the penalties is least.
///
/// Kolmogorov and Zabih, "What energy functions can be minimized via graph cuts?", show that each
/// kind of penalty here is a few arcs of a flow network. Costs count to 15 digits of their sum.
class MinCut {
 public:
  /// `left` and `right` are always on their sides.
  enum class Vertex : std::uint32_t { left, right };

  /// The cost of what must not happen. There must be a choice that avoids all of these.
  static constexpr double forbidden = std::numeric_limits<double>::infinity();

  [[nodiscard]] Vertex add_vertex() { return pull_.add(0); }

  /// Due if `a` is on the left and `b` on the right.
  void penalise(Vertex a, Vertex b, double cost);
  /// Due once if `a` is on the left and any of `others` on the right.
  void penalise(Vertex a, std::span<const Vertex> others, double cost);
  /// Due once if any of `others` is on the left and `b` on the right.
  void penalise(std::span<const Vertex> others, Vertex b, double cost);
  /// Due once unless all are on one side. Reorders them; they may repeat.
  void penalise_split(std::vector<Vertex>& vertices, double cost);

  /// `left` or `right` for each vertex. Of the best choices, the one with most on the right.
  [[nodiscard]] IdMap<Vertex, Vertex> solve() &&;

 private:
  struct Link {
    Vertex a;
    Vertex b;
    /// Due if only `a` is on the left, and if only `b` is.
    double forward;
    double backward;
  };

  void round_to_whole_numbers();
  void gather_pulls();

  /// How much more each vertex costs on the right than on the left, by itself.
  IdMap<Vertex, double> pull_{0, 0};
  Array<Link> links_;
};

}  // namespace dagcut
