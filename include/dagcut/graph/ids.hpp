#pragma once

#include <cstdint>

#include "dagcut/support/array.hpp"

namespace dagcut {

/// A node's place in its graph. Ids ascend in a topological order.
enum class NodeId : std::uint32_t {};
enum class ValueId : std::uint32_t {};
/// A set of nodes that becomes one node.
enum class SubgraphId : std::uint32_t {};
/// A graph or one of its bodies: see Scopes.
enum class ScopeId : std::uint32_t { top };

// Entries of a graph's tables, in which equal things are stored once.
enum class OpId : std::uint32_t {};
enum class TypeId : std::uint32_t { unknown };
enum class AttributesId : std::uint32_t { empty };
enum class DeviceId : std::uint32_t { unspecified };

/// An optional input that is left out.
inline constexpr ValueId omitted = none<ValueId>;

/// One operand of one node.
struct Use {
  NodeId node{};
  std::uint32_t position = 0;

  friend auto operator<=>(const Use&, const Use&) = default;
};

/// `from` must run before `to`, although no value passes between them.
struct OrderEdge {
  enum class Kind : std::uint8_t {
    control,  ///< The file states it, and a writer states it again.
    effect,   ///< It follows from an in-place write or a side effect.
  };

  NodeId from{};
  NodeId to{};
  Kind kind = Kind::control;

  friend bool operator==(const OrderEdge&, const OrderEdge&) = default;
};

}  // namespace dagcut
