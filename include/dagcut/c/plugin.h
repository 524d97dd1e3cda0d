#pragma once

// A backend as a shared library. It defines `dagcut_plugin`, and links with nothing of dagcut's.
// Each table stands for the C++ class of the same name in dagcut/partition/, whose contract it
// keeps. docs/plugins.md is the guide.
//
// A function that a plugin fills in may be null unless it is marked as required. Those that
// dagcut fills in cannot fail: if one is given nonsense, the run fails once the hook has returned.

#include "dagcut/c/graph.h"

/// DAGCUT_YES, DAGCUT_NO, or the DagcutStatus of a failure. A `bool` converts to it.
typedef int32_t DagcutAnswer;
enum { DAGCUT_NO = 0, DAGCUT_YES = 1 };

// Views

/// Why a node stays on the host. A selector usually gives one of the first three.
enum {
  DAGCUT_REASON_NOT_LISTED,
  DAGCUT_REASON_CONSTRAINT,
  DAGCUT_REASON_PATTERN_INCOMPLETE,
  DAGCUT_REASON_CYCLE,
  DAGCUT_REASON_BODY,
  DAGCUT_REASON_CUSTOM_BODY,
  DAGCUT_REASON_PROJECTION,
  DAGCUT_REASON_PINNED,
  DAGCUT_REASON_DEVICES,
  DAGCUT_REASON_BOUNDARY_TYPE,
  DAGCUT_REASON_TOO_LARGE,
  DAGCUT_REASON_TOO_HEAVY,
  DAGCUT_REASON_TOO_SMALL,
  DAGCUT_REASON_TOO_MANY,
  DAGCUT_REASON_DECLINED,
  DAGCUT_REASON_EVICTED,
  DAGCUT_REASON_NOT_WORTH_IT,
};

typedef struct DagcutReason {
  uint32_t kind;
  /// The particulars, such as the value that was seen.
  DagcutText detail;
  /// A name for the failed condition, the same for all nodes that fail it.
  DagcutText constraint;
} DagcutReason;

/// One graph or body, with its edges and the state of the selection running on it.
typedef struct DagcutView DagcutView;
struct DagcutView {
  DagcutTable table;
  const DagcutGraph* graph;
  /// The `data` of the property that is being asked.
  void* property;
  /// The property's, for what its selectors share during one selection. It starts empty.
  DagcutSlot* slot;

  /// See `dagcut_is_free` and `dagcut_can_join`.
  const uint32_t* zones;
  uint32_t zone;
  /// Whether anyone wants reasons. If not, there is no need to build one.
  bool explain;

  /// One for each edge, captures and order edges included.
  DagcutIds (*producers)(const DagcutView* self, DagcutNode node);
  DagcutIds (*consumers)(const DagcutView* self, DagcutNode node);
  /// One for each use of the value, ascending.
  DagcutIds (*readers)(const DagcutView* self, DagcutValue value);
  /// Records why `node` is refused, and returns DAGCUT_NO.
  DagcutAnswer (*refuse)(const DagcutView* self, DagcutNode node, const DagcutReason* reason);
};

/// Whether the region now growing has this node or could still take it.
static inline bool dagcut_is_free(const DagcutView* view, DagcutNode node) {
  return !view->zones || view->zones[node] == view->zone;
}

/// Whether any region, now or later, could take both nodes.
static inline bool dagcut_can_join(const DagcutView* view, DagcutNode a, DagcutNode b) {
  return !view->zones || (view->zones[a] != 0 && view->zones[a] == view->zones[b]);
}

// Selectors

#define DAGCUT_MAX_STATE_SIZE 65536

/// Each selector gets `state_size` bytes of state, zeroed, and aligned as by `malloc`.
typedef struct DagcutSelector {
  DagcutTable table;
  size_t state_size;
  /// Sets up a fresh selector's state. Unless it fails, `finish` is called at the end.
  DagcutStatus (*start)(void* state, void* property, DagcutError* error);
  void (*finish)(void* state);

  /// If true, one selector serves the whole graph and only `select` is called, once a node.
  bool (*judges_nodes_alone)(const void* state);
  /// For a stateful selector that also takes single operators: whether its region is one of those.
  bool (*judged_seed_alone)(const void* state);
  /// Required.
  DagcutAnswer (*select)(void* state, const DagcutView* view, DagcutNode seed, DagcutError* error);
  DagcutAnswer (*select_input)(void* state, const DagcutView* view, DagcutNode member,
                               DagcutNode producer, DagcutError* error);
  DagcutAnswer (*select_output)(void* state, const DagcutView* view, DagcutNode member,
                                DagcutNode consumer, DagcutError* error);
  /// May move the nodes to keep to the front of `region`, and lower `*size`.
  DagcutStatus (*filter)(void* state, const DagcutView* view, DagcutNode* region, size_t* size,
                         DagcutError* error);
  /// Restores the state after `select`.
  DagcutStatus (*reset)(void* state, DagcutError* error);
} DagcutSelector;

/// `.judges_nodes_alone = dagcut_always`
static inline bool dagcut_always(const void* state) {
  (void)state;
  return true;
}

/// Nodes that one selector chose together.
typedef struct DagcutCandidate {
  /// Ascending.
  DagcutIds nodes;
  /// That selector's state, as it finished.
  void* state;
} DagcutCandidate;

// Grouping and limits

enum { DAGCUT_GROUP_EACH, DAGCUT_GROUP_CONNECTED, DAGCUT_GROUP_FEWEST };
enum { DAGCUT_PORTS_PER_VALUE, DAGCUT_PORTS_PER_USE };

typedef struct DagcutLimit {
  bool is_set;
  uint64_t value;
} DagcutLimit;

/// `.max_nodes = DAGCUT_AT_MOST(64)`
#define DAGCUT_AT_MOST(value) {true, (value)}

/// How a create property's subgraphs are formed.
typedef struct DagcutSettings {
  DagcutTable table;
  uint32_t grouping;
  uint32_t ports;
  uint64_t min_nodes;
  DagcutLimit max_nodes;
  DagcutLimit max_weight_bytes;
  DagcutLimit max_subgraphs;
  /// Whether a value of this type may enter or leave a subgraph.
  DagcutAnswer (*boundary_type)(void* property, const DagcutType* type, DagcutError* error);
  bool equal_devices;
  /// Nodes that stay on the host, by the name of the node or of one of its outputs.
  const DagcutText* pinned;
  size_t pinned_count;
} DagcutSettings;

// What hooks are given

typedef struct DagcutPass DagcutPass;
struct DagcutPass {
  DagcutTable table;
  const DagcutGraph* graph;
  /// The caller's, such as those given with --option.
  DagcutAttributes options;
  /// The property's attributes, with any changes that the caller made.
  DagcutAttributes attributes;
  /// Replaces a create property's settings.
  void (*configure)(const DagcutPass* self, const DagcutSettings* settings);
};

/// Collects the operands that should get a private copy of their producer.
typedef struct DagcutUses DagcutUses;
struct DagcutUses {
  DagcutTable table;
  void (*add)(const DagcutUses* self, DagcutNode node, uint32_t position);
};

/// Where one input of a replacement node comes from.
typedef struct DagcutFeed {
  /// The subgraph's input that it serves, by position, or DAGCUT_NONE.
  uint32_t port;
  /// A new weight to pass, or null. With a port, it replaces that input's value. With neither,
  /// the input is left out.
  const DagcutTensor* weight;
  DagcutText weight_name;
} DagcutFeed;

/// The node that takes a subgraph's place. Left as zero, it is a plain fused node.
typedef struct DagcutReplacement {
  DagcutTable table;
  /// If not null, an ordinary node of this operator, which does not hold the subgraph.
  const DagcutOperator* op;
  DagcutText name;
  DagcutAttributes attributes;
  /// If null, the subgraph's `feeds`.
  const DagcutFeed* inputs;
  size_t input_count;
  /// For each result, the position of the subgraph's output that it gives, or DAGCUT_NONE.
  /// If null, those outputs in order.
  const uint32_t* outputs;
  size_t output_count;
} DagcutReplacement;

/// A subgraph on offer.
typedef struct DagcutSubgraph DagcutSubgraph;
struct DagcutSubgraph {
  DagcutTable table;
  const DagcutView* view;
  /// Differs for every subgraph that the run replaces.
  uint32_t id;
  DagcutIds nodes;
  DagcutIds inputs;
  DagcutIds outputs;
  const DagcutCandidate* candidates;
  size_t candidate_count;
  /// The inputs as `prepare_inputs` left them. In that hook, the subgraph's inputs in order.
  const DagcutFeed* feeds;
  size_t feed_count;

  /// The subgraph as a graph of its own. If it returns null, the hook should fail.
  const DagcutGraph* (*extract)(const DagcutSubgraph* self);

  /// For `prepare_inputs` only.
  void (*set_feeds)(const DagcutSubgraph* self, const DagcutFeed* feeds, size_t count);

  // For `create` only. The last call stands. With none, the subgraph becomes a plain fused node.
  void (*replace)(const DagcutSubgraph* self, const DagcutReplacement* replacement);
  void (*decline)(const DagcutSubgraph* self, DagcutText reason);
  void (*evict)(const DagcutSubgraph* self, DagcutIds nodes, DagcutText reason);
};

/// Records changes to the attributes of one candidate's nodes.
typedef struct DagcutEdits DagcutEdits;
struct DagcutEdits {
  DagcutTable table;
  const DagcutView* view;
  DagcutCandidate candidate;
  void (*set)(const DagcutEdits* self, DagcutNode node, const DagcutAttribute* attribute);
  void (*remove)(const DagcutEdits* self, DagcutNode node, DagcutText name);
};

/// Asks for the types of one node's outputs.
typedef struct DagcutInference DagcutInference;
struct DagcutInference {
  DagcutTable table;
  const DagcutType* inputs;
  size_t input_count;
  DagcutAttributes attributes;
  /// Call it for each output in turn. Those left off are unknown.
  void (*add_output)(const DagcutInference* self, const DagcutType* type);
};

/// Asks what things take in one graph or body, in seconds. dagcut then offloads only what pays.
typedef struct DagcutPricing {
  DagcutTable table;
  /// The whole graph, and the graph or body in it to price.
  const DagcutGraph* model;
  const DagcutGraph* graph;
  /// For each node, other than 0 if it could be offloaded.
  const uint32_t* accepted;
  DagcutAttributes options;

  // To fill in. All start as 0, and must stay finite and not negative.
  /// For each node, with all that is in its bodies.
  double* host;
  double* device;
  /// For each value.
  double* transfer;
  /// One time, for every subgraph.
  double* launch;
} DagcutPricing;

// Compiling and running

/// Collects bytes. Each piece is copied, and follows the one before.
typedef struct DagcutSink DagcutSink;
struct DagcutSink {
  DagcutTable table;
  void (*write)(const DagcutSink* self, DagcutText piece);
};

/// One buffer for each input and output of the graph that a kernel was compiled from.
typedef struct DagcutBuffers {
  const void* const* inputs;
  size_t input_count;
  void* const* outputs;
  size_t output_count;
} DagcutBuffers;

/// It stands for both Compiler and Kernel. Unlike a backend's other functions, these may be called
/// from several threads at once, `run` even on one kernel.
typedef struct DagcutCompiler {
  DagcutTable table;
  void* data;
  /// Required.
  DagcutStatus (*version)(void* data, const DagcutSink* sink, DagcutError* error);
  /// If null, the answer is yes for constants.
  DagcutAnswer (*needs_contents)(void* data, const DagcutGraph* subgraph, DagcutValue port,
                                 DagcutError* error);
  /// Required. Sets `*kernel` to anything. Every weight is in memory; `retain` keeps it there.
  DagcutStatus (*compile)(void* data, const DagcutGraph* subgraph, DagcutAttributes options,
                          void** kernel, DagcutError* error);
  /// Required.
  DagcutStatus (*run)(void* kernel, const DagcutBuffers* buffers, DagcutError* error);
  /// Called once for each `compile` or `load` that succeeded.
  void (*destroy)(void* kernel);
  /// Answers whether it wrote the kernel. A compiler that has it needs `load` too.
  DagcutAnswer (*save)(void* kernel, const DagcutSink* sink, DagcutError* error);
  DagcutStatus (*load)(void* data, DagcutText saved, void** kernel, DagcutError* error);
} DagcutCompiler;

// What a plugin provides. dagcut copies these tables and their texts when it opens the backend.

/// An adjust property if it has `adjust`, and otherwise a create property.
typedef struct DagcutProperty {
  DagcutTable table;
  DagcutText name;
  DagcutAttributes attributes;
  /// Passed to every hook as `property`.
  void* data;
  /// Required.
  const DagcutSelector* selector;
  DagcutStatus (*before_pass)(void* property, const DagcutPass* pass, DagcutError* error);
  DagcutStatus (*after_pass)(void* property, const DagcutPass* pass, DagcutError* error);

  const DagcutSettings* settings;
  DagcutStatus (*uses_to_unshare)(void* property, const DagcutView* view, const DagcutUses* uses,
                                  DagcutError* error);
  DagcutStatus (*prepare_inputs)(void* property, const DagcutSubgraph* subgraph,
                                 DagcutError* error);
  DagcutStatus (*create)(void* property, const DagcutSubgraph* subgraph, DagcutError* error);

  DagcutStatus (*adjust)(void* property, const DagcutEdits* edits, DagcutError* error);
} DagcutProperty;

/// Type inference for one custom operator.
typedef struct DagcutTypeRule {
  DagcutTable table;
  DagcutText domain;
  DagcutText op;
  void* data;
  /// Required.
  DagcutStatus (*infer)(void* data, const DagcutInference* inference, DagcutError* error);
} DagcutTypeRule;

typedef struct DagcutBackend {
  DagcutTable table;
  /// Letters, digits, '_' and '-'.
  DagcutText name;
  DagcutText description;
  DagcutAttributes attributes;
  /// For the plugin's `close`.
  void* data;
  const DagcutProperty* const* properties;
  size_t property_count;
  /// The operators that it lists by name.
  const DagcutText* operators;
  size_t operator_count;
  const DagcutTypeRule* const* type_rules;
  size_t type_rule_count;
  /// Is given `data`.
  DagcutStatus (*price)(void* data, const DagcutPricing* pricing, DagcutError* error);
  /// If not null, its fused nodes can run.
  const DagcutCompiler* compiler;
} DagcutBackend;

typedef struct DagcutPlugin {
  DagcutTable table;
  /// Required. Makes a backend, which one thread at a time will use. Several may be open at once,
  /// so a backend with any state keeps it in its own `data`.
  DagcutStatus (*open)(const DagcutBackend** backend, DagcutError* error);
  /// Called once for each backend that was opened, after its selectors have finished, its slots
  /// have been released and its kernels destroyed. The library itself is never unloaded.
  void (*close)(const DagcutBackend* backend);
} DagcutPlugin;

/// The one symbol that a plugin exports; its form is the same in every version. `version` is the
/// interface that dagcut speaks, for a plugin that can speak several.
DAGCUT_EXPORT const DagcutPlugin* dagcut_plugin(uint32_t version);
