#include "partition/grouping/phases.hpp"

#include <algorithm>

namespace dagcut {
namespace {

std::uint32_t parity(Colour colour) { return colour != Colour::host ? 1 : 0; }

std::uint32_t change(Colour a, Colour b) { return a != b ? 1 : 0; }

}  // namespace

EarliestPhases earliest_phases(const Dag& dag, const Colours& colours) {
  Phases phases(dag.size());
  std::uint32_t last = 0;
  for (const NodeId node : dag.keys()) {
    const Colour colour = colours[node];
    std::uint32_t phase = 0;
    for (const NodeId producer : dag[node]) {
      phase = std::max(phase, phases[producer] + change(colours[producer], colour));
    }
    phases[node] = phase |= parity(colour);
    last = std::max(last, phase);
  }
  return {.phases = std::move(phases), .levels = (last + 1) / 2};
}

Phases latest_phases(const Dag& dag, const Colours& colours, std::uint32_t levels) {
  Phases phases(dag.size(), 2 * levels);
  for (const NodeId node : std::views::reverse(dag.keys())) {
    const Colour colour = colours[node];
    const std::uint32_t phase = phases[node] -= parity(colour) & ~phases[node];
    for (const NodeId producer : dag[node]) {
      phases[producer] = std::min(phases[producer], phase - change(colours[producer], colour));
    }
  }
  return phases;
}

}  // namespace dagcut
