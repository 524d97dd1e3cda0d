#pragma once

#include <cstddef>
#include <utility>

#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#include <boost/property_map/property_map.hpp>

#include "dagcut/graph/mirror.hpp"

// Makes Mirror a BidirectionalGraph, an AdjacencyGraph and a VertexListGraph with a vertex index,
// so that Boost's algorithms run on it with no copy. Edges lead from producer to consumer.

namespace dagcut {

/// Parallel edges compare equal.
struct MirrorEdge {
  NodeId from{};
  NodeId to{};

  friend bool operator==(MirrorEdge, MirrorEdge) = default;
};

struct NodeIndexMap {
  using key_type = NodeId;
  using value_type = std::size_t;
  using reference = std::size_t;
  using category = boost::readable_property_map_tag;

  std::size_t operator[](NodeId node) const noexcept { return index_of(node); }
  friend std::size_t get(NodeIndexMap /*map*/, NodeId node) noexcept { return index_of(node); }
};

namespace detail {

struct NodeAt {
  NodeId operator()(std::uint32_t index) const noexcept { return NodeId{index}; }
};
struct EdgeFrom {
  NodeId from{};
  MirrorEdge operator()(NodeId to) const noexcept { return {from, to}; }
};
struct EdgeTo {
  NodeId to{};
  MirrorEdge operator()(NodeId from) const noexcept { return {from, to}; }
};

template <class MakeEdge>
auto edges_with(std::span<const NodeId> others, MakeEdge make_edge) {
  return std::pair(boost::make_transform_iterator(std::to_address(others.begin()), make_edge),
                   boost::make_transform_iterator(std::to_address(others.end()), make_edge));
}

}  // namespace detail
}  // namespace dagcut

template <>
struct boost::graph_traits<dagcut::Mirror> {
  // NOLINTNEXTLINE(readability-identifier-naming): the name is Boost's.
  struct traversal_category : bidirectional_graph_tag,
                              adjacency_graph_tag,
                              vertex_list_graph_tag {};
  using directed_category = bidirectional_tag;
  using edge_parallel_category = allow_parallel_edge_tag;

  using vertex_descriptor = dagcut::NodeId;
  using edge_descriptor = dagcut::MirrorEdge;
  using vertex_iterator =
      transform_iterator<dagcut::detail::NodeAt, counting_iterator<std::uint32_t>>;
  using out_edge_iterator = transform_iterator<dagcut::detail::EdgeFrom, const dagcut::NodeId*>;
  using in_edge_iterator = transform_iterator<dagcut::detail::EdgeTo, const dagcut::NodeId*>;
  using adjacency_iterator = const dagcut::NodeId*;
  using edge_iterator = void;
  using vertices_size_type = std::size_t;
  using edges_size_type = std::size_t;
  using degree_size_type = std::size_t;

  static vertex_descriptor null_vertex() noexcept { return dagcut::none<dagcut::NodeId>; }
};

template <>
struct boost::graph_traits<const dagcut::Mirror> : graph_traits<dagcut::Mirror> {};

template <>
struct boost::property_map<dagcut::Mirror, boost::vertex_index_t> {
  using type = dagcut::NodeIndexMap;
  using const_type = type;
};

template <>
struct boost::property_map<const dagcut::Mirror, boost::vertex_index_t>
    : property_map<dagcut::Mirror, vertex_index_t> {};

namespace dagcut {

inline std::size_t num_vertices(const Mirror& mirror) { return mirror.node_count(); }
inline auto vertices(const Mirror& mirror) {
  using Iterator = boost::graph_traits<Mirror>::vertex_iterator;
  using Counter = boost::counting_iterator<std::uint32_t>;
  return std::pair(Iterator(Counter(0)),
                   Iterator(Counter(static_cast<std::uint32_t>(mirror.node_count()))));
}

inline NodeId source(MirrorEdge edge, const Mirror& /*mirror*/) { return edge.from; }
inline NodeId target(MirrorEdge edge, const Mirror& /*mirror*/) { return edge.to; }

inline auto out_edges(NodeId node, const Mirror& mirror) {
  return detail::edges_with(mirror.consumers(node), detail::EdgeFrom{node});
}
inline auto in_edges(NodeId node, const Mirror& mirror) {
  return detail::edges_with(mirror.producers(node), detail::EdgeTo{node});
}
inline auto adjacent_vertices(NodeId node, const Mirror& mirror) {
  const auto consumers = mirror.consumers(node);
  return std::pair(std::to_address(consumers.begin()), std::to_address(consumers.end()));
}

inline std::size_t out_degree(NodeId node, const Mirror& mirror) {
  return mirror.consumers(node).size();
}
inline std::size_t in_degree(NodeId node, const Mirror& mirror) {
  return mirror.producers(node).size();
}
inline std::size_t degree(NodeId node, const Mirror& mirror) {
  return in_degree(node, mirror) + out_degree(node, mirror);
}

inline NodeIndexMap get(boost::vertex_index_t /*tag*/, const Mirror& /*mirror*/) { return {}; }
inline std::size_t get(boost::vertex_index_t /*tag*/, const Mirror& /*mirror*/, NodeId node) {
  return index_of(node);
}

}  // namespace dagcut
