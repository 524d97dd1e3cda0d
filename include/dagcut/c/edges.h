#pragma once

// Planning for a graph given as a list of edges between numbered vertices, in any order.
// It is "dagcut/partition/edge_list.hpp" for C programs, which link with -ldagcut-c.

#include "dagcut/c/base.h"
#include "dagcut/c/plugin.h"

enum {
  /// The edges, or the units with them, form a cycle. The message shows it.
  DAGCUT_CYCLE = -3,
  /// There is no such vertex or group.
  DAGCUT_OUT_OF_RANGE = -4,
};

/// `to` reads the result number `index` of `from`.
typedef struct DagcutEdge {
  uint32_t from;
  uint32_t to;
  uint32_t index;
} DagcutEdge;

/// One of a vertex's results.
typedef struct DagcutResult {
  uint32_t vertex;
  uint32_t index;
} DagcutResult;

typedef struct DagcutResults {
  const DagcutResult* data;
  size_t size;
} DagcutResults;

/// A graph to plan. All after `edge_count` is optional.
typedef struct DagcutEdgeList {
  DagcutTable table;
  /// An entry for each vertex: 0 keeps it on the host, and vertices share a group only if their
  /// entries are equal.
  const uint8_t* accepted;
  size_t vertex_count;
  /// A vertex reads its edges in this order.
  const DagcutEdge* edges;
  size_t edge_count;

  /// Sets that are taken whole or not at all. Those that overlap are merged.
  const DagcutIds* units;
  size_t unit_count;
  /// `from` runs before `to`, although it passes no value. `index` is not read.
  const DagcutEdge* order_edges;
  size_t order_edge_count;
  /// Vertices that only stand for stored data. They are never offloaded, and cross for free.
  DagcutIds weights;
  /// What the graph gives back. If `data` is null, the first result of each unread vertex.
  DagcutResults outputs;
  /// A result's size in bytes. If null, each is 1.
  uint64_t (*size_of)(void* context, DagcutResult result);
  void* context;

  uint64_t min_nodes;
  DagcutLimit max_nodes;
  DagcutLimit max_weight_bytes;
  DagcutLimit max_subgraphs;
} DagcutEdgeList;

/// Legal groups of vertices, numbered in running order. Threads may share one.
/// The arrays that it lends last until it is freed.
typedef struct DagcutEdgePlan DagcutEdgePlan;

typedef struct DagcutGroup {
  /// Producers first.
  DagcutIds members;
  /// The outside results that it reads, in order of first use.
  DagcutResults inputs;
  /// Its results that are needed outside, in order of production; if none is, its last.
  DagcutResults outputs;
} DagcutGroup;

/// Why two vertices are not in one group.
enum {
  DAGCUT_TOGETHER,        ///< They are.
  DAGCUT_APART_ON_HOST,   ///< The path is the one that is not offloaded, and the reason says why.
  DAGCUT_APART_DETOUR,    ///< The path leaves one's group and enters the other's.
  DAGCUT_APART_LIMIT,     ///< They were in one group, which the limit in the reason split.
  DAGCUT_APART_GROUPING,  ///< The grouping, or their entries in `accepted`, forbid a legal merge.
};

typedef struct DagcutApart {
  uint32_t cause;
  DagcutIds path;
  /// Null if the cause has none.
  const DagcutReason* reason;
  /// Holds the path and the reason, until `dagcut_apart_free`.
  DagcutSlot storage;
} DagcutApart;

/// `grouping` is DAGCUT_GROUP_FEWEST, DAGCUT_GROUP_CONNECTED or DAGCUT_GROUP_EACH.
/// Sets `*plan` to a new plan, or to null on failure. O(V + E) time.
DAGCUT_EXPORT DagcutStatus dagcut_plan_edges(const DagcutEdgeList* graph, uint32_t grouping,
                                             DagcutEdgePlan** plan, DagcutError* error);

/// Null is ignored.
DAGCUT_EXPORT void dagcut_edge_plan_free(DagcutEdgePlan* plan);

// These three cannot fail, and take null for a plan of nothing.

/// The number of groups.
DAGCUT_EXPORT size_t dagcut_edge_plan_size(const DagcutEdgePlan* plan);
/// No legal grouping of the offloaded units has fewer.
DAGCUT_EXPORT size_t dagcut_edge_plan_lower_bound(const DagcutEdgePlan* plan);
/// All vertices, producers first, with the members of each group side by side.
DAGCUT_EXPORT DagcutIds dagcut_edge_plan_order(const DagcutEdgePlan* plan);

DAGCUT_EXPORT DagcutStatus dagcut_edge_plan_group(const DagcutEdgePlan* plan, size_t number,
                                                  DagcutGroup* group, DagcutError* error);

/// Sets `*number` to DAGCUT_NONE for a vertex on the host.
DAGCUT_EXPORT DagcutStatus dagcut_edge_plan_group_of(const DagcutEdgePlan* plan, uint32_t vertex,
                                                     uint32_t* number, DagcutError* error);

/// O(V + E) time. Pass `*apart` to `dagcut_apart_free` afterwards.
DAGCUT_EXPORT DagcutStatus dagcut_edge_plan_why_apart(const DagcutEdgePlan* plan, uint32_t a,
                                                      uint32_t b, DagcutApart* apart,
                                                      DagcutError* error);

/// Leaves `*apart` all zero. Null is ignored.
DAGCUT_EXPORT void dagcut_apart_free(DagcutApart* apart);
