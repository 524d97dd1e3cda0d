#include "dagcut/graph/fingerprint.hpp"

#include "graph/hash.hpp"

namespace dagcut {
namespace {

template <Id I, class T>
IdMap<I, std::uint64_t> hash_each(const IdMap<I, T>& table) {
  IdMap<I, std::uint64_t> hashes;
  hashes.reserve(table.size());
  for (const T& entry : table) hashes.push_back(ContentHash{}(entry));
  return hashes;
}

Type nameless(Type type) {
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) dim.symbol.clear();
  return type;
}

std::uint64_t hash_structure(const Graph& graph) {
  const GraphData& data = graph.data();
  const auto operators = hash_each(data.tables->operators);
  const auto attributes = hash_each(data.tables->attributes);
  // Summing the hashes of numbered nodes lets the processor work on several nodes at once.
  std::uint64_t nodes = 0;
  for (const NodeId node : graph.nodes()) {
    // A constant's attributes are its contents.
    const AttributesId stated =
        data.traits[node].constant ? AttributesId::empty : data.attributes[node];
    nodes += Hasher{}(node, operators[data.ops[node]], attributes[stated], data.results[node].first,
                      data.results[node].count, data.operands[node])
                 .result();
  }
  Hasher hash;
  hash(graph.node_count(), nodes, graph.inputs(), graph.captures(), graph.outputs());
  for (const OrderEdge edge : graph.order_edges()) hash(edge.from, edge.to);
  for (const Body& body : data.bodies) hash(body.label, hash_structure(body.graph));
  return hash.result();
}

}  // namespace

std::uint64_t fingerprint(const Graph& graph) {
  Hasher hash;
  hash(hash_structure(graph));
  for (const ValueId value : graph.values()) {
    if (!graph.producer(value) || graph.is_weight(value)) hash(value, nameless(graph.type(value)));
  }
  return hash.result();
}

}  // namespace dagcut
