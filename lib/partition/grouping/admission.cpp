#include "partition/grouping/admission.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/grouping/node_sets.hpp"

namespace dagcut {

std::size_t admit_largest(std::span<const Newcomers> newcomers, std::size_t room,
                          std::size_t limit) {
  std::vector<IdMap<SubgraphId, std::uint32_t>> sizes;
  std::vector<std::uint32_t> ranking;
  for (const auto [draft, first] : newcomers) {
    sizes.push_back(sizes_of(draft->subgraphs()));
    ranking.append_range(std::span(sizes.back()).subspan(first));
  }
  const std::size_t admitted = std::min(room, ranking.size());
  if (admitted == ranking.size()) return room - admitted;
  const auto first_refused = ranking.begin() + static_cast<std::ptrdiff_t>(admitted);
  std::ranges::nth_element(ranking, first_refused, std::greater{});
  const std::uint32_t borderline = *first_refused;
  auto ties = std::count(ranking.begin(), first_refused, borderline);

  for (const auto& [newcomer, size] : std::views::zip(newcomers, sizes)) {
    std::vector<bool> goes(size.size());
    for (std::size_t i = newcomer.first; i < size.size(); ++i) {
      goes[i] = size.at(i) < borderline || (size.at(i) == borderline && ties-- <= 0);
    }
    newcomer.draft->drop(
        [&](SubgraphId subgraph) { return goes[index_of(subgraph)]; },
        [&](SubgraphId subgraph) {
          return Reason{ReasonKind::too_many,
                        fmt::format("{}, and there is room for {} only",
                                    counted(size[subgraph], "node"), counted(limit, "subgraph"))};
        });
  }
  return 0;
}

}  // namespace dagcut
