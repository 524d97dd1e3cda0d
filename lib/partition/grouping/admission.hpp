#pragma once

#include <span>

#include "partition/grouping/draft.hpp"

namespace dagcut {

/// The subgraphs of a draft from `first` on, which are not yet counted against `max_subgraphs`.
struct Newcomers {
  Draft* draft = nullptr;
  std::uint32_t first = 0;
};

/// Keeps the `room` largest newcomers, and of equal ones the first; the rest go to the host.
/// Returns the room that is left. `limit` is for the reason. Linear time.
std::size_t admit_largest(std::span<const Newcomers> newcomers, std::size_t room,
                          std::size_t limit);

}  // namespace dagcut
