#include "dagcut/archive/graph.hpp"

#include <array>
#include <utility>

#include "dagcut/archive/object_graph.hpp"
#include "dagcut/graph/extract.hpp"
#include "dagcut/support/limits.hpp"

namespace dagcut {
namespace {

constexpr bool bit(unsigned byte, unsigned position) { return ((byte >> position) & 1U) != 0; }

constexpr std::uint8_t byte_of(auto... bits) {
  unsigned byte = 0;
  unsigned position = 0;
  ((byte |= unsigned{bits} << position++), ...);
  return static_cast<std::uint8_t>(byte);
}

constexpr Traits traits_of(unsigned byte) {
  return {bit(byte, 0), bit(byte, 1), bit(byte, 2), bit(byte, 3),
          bit(byte, 4), bit(byte, 5), bit(byte, 6), bit(byte, 7)};
}

constexpr std::uint8_t byte_of_traits(Traits t) {
  return byte_of(t.constant, t.side_effect, t.random, t.open_bodies, t.projection, t.offloaded,
                 t.has_bodies, t.fused);
}

constexpr unsigned origin_bits = 3;

constexpr ValueFlags flags_of(unsigned byte) {
  return {static_cast<Origin>(byte % (1U << origin_bits)), bit(byte, origin_bits),
          bit(byte, origin_bits + 1), bit(byte, origin_bits + 2)};
}

/// `convert` for every byte. Not constexpr, as Clang cannot cast to bit fields while compiling.
template <auto convert>
const auto table_of = [] {
  std::array<decltype(convert(0)), 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) table[byte] = convert(byte);
  return table;
}();

template <class To>
To converted(const auto& from, const auto& convert) {
  To to(from.size());
  std::ranges::transform(from, to.begin(), convert);
  return to;
}

}  // namespace

TypeRegistry graph_types() {
  return TypeRegistry()
      .add<Graph>("Graph")
      .add<std::shared_ptr<const GraphTables>>("Tables")
      .add<Tensor>("Tensor");
}

auto Stored<IdMap<NodeId, Traits>>::save(const IdMap<NodeId, Traits>& traits,
                                         const ArchiveContext& /*context*/) -> Form {
  // The compiler chooses where bit fields lie, so look each byte up.
  static const auto& bytes = table_of<[](unsigned byte) {
    return byte_of_traits(std::bit_cast<Traits>(static_cast<std::uint8_t>(byte)));
  }>;
  return converted<Form>(traits, [](Traits t) { return bytes[std::bit_cast<std::uint8_t>(t)]; });
}

IdMap<NodeId, Traits> Stored<IdMap<NodeId, Traits>>::load(const Form& bytes,
                                                          const ArchiveContext& /*context*/) {
  return converted<IdMap<NodeId, Traits>>(bytes, [](auto b) { return table_of<traits_of>[b]; });
}

auto Stored<IdMap<ValueId, ValueFlags>>::save(const IdMap<ValueId, ValueFlags>& flags,
                                              const ArchiveContext& /*context*/) -> Form {
  return converted<Form>(flags, [](ValueFlags f) {
    return std::to_underlying(f.origin) | byte_of(f.weight, f.constant, f.graph_output)
                                              << origin_bits;
  });
}

IdMap<ValueId, ValueFlags> Stored<IdMap<ValueId, ValueFlags>>::load(
    const Form& bytes, const ArchiveContext& /*context*/) {
  return converted<IdMap<ValueId, ValueFlags>>(bytes, [](auto b) { return table_of<flags_of>[b]; });
}

auto Stored<IdMap<NodeId, OutputRange>>::save(const IdMap<NodeId, OutputRange>& results,
                                              const ArchiveContext& /*context*/) -> Form {
  Form steps(2 * results.size());
  auto step = steps.begin();
  for (std::uint32_t end = 0; const auto [first, count] : results) {
    *step++ = index_of(first) - end;
    *step++ = count;
    end = index_of(first) + count;
  }
  return steps;
}

IdMap<NodeId, OutputRange> Stored<IdMap<NodeId, OutputRange>>::load(
    const Form& steps, const ArchiveContext& /*context*/) {
  if (steps.size() % 2 != 0) throw Error("the results need two numbers for each node");
  IdMap<NodeId, OutputRange> results(steps.size() / 2);
  std::uint64_t end = 0;
  for (auto step = steps.begin(); auto& [first, count] : results) {
    first = id_at<ValueId>(end += *step++);
    end += count = *step++;
  }
  if (end > limits::graph_items) throw Error("the nodes have too many results");
  return results;
}

bool Stored<FusedBody>::is_unshared(FusedBody body) {
  return !body.graph->data().regions[body.fused->source]->nodes.empty();
}

StoredGraph<std::reference_wrapper<const GraphData>, FusedBody> Stored<Graph>::save(
    const Graph& graph, const ArchiveContext& /*context*/) {
  std::vector<FusedBody> bodies;
  for (const FusedRegion& fused : graph.data().fused) bodies.emplace_back(&graph, &fused);
  return {.columns = graph.data(), .fused_bodies = std::move(bodies)};
}

}  // namespace dagcut
