#pragma once

// A graph as read-only arrays. Reading one calls nothing, so it costs what it does in C++.

#include "dagcut/c/base.h"

/// Nodes are numbered from 0 in a topological order.
typedef uint32_t DagcutNode;
/// Values are numbered from 0. DAGCUT_NONE is an optional input that is left out.
typedef uint32_t DagcutValue;

// Types

enum {
  DAGCUT_KIND_UNKNOWN,
  DAGCUT_KIND_TENSOR,
  DAGCUT_KIND_SEQUENCE,
  DAGCUT_KIND_MAP,
  DAGCUT_KIND_OPTIONAL,
  DAGCUT_KIND_TUPLE,
  DAGCUT_KIND_OPAQUE,
};

/// The numbers are ONNX's. Later releases may add more.
enum {
  DAGCUT_ELEMENT_UNKNOWN,
  DAGCUT_FLOAT32,
  DAGCUT_UINT8,
  DAGCUT_INT8,
  DAGCUT_UINT16,
  DAGCUT_INT16,
  DAGCUT_INT32,
  DAGCUT_INT64,
  DAGCUT_STRING,
  DAGCUT_BOOL,
  DAGCUT_FLOAT16,
  DAGCUT_FLOAT64,
  DAGCUT_UINT32,
  DAGCUT_UINT64,
  DAGCUT_COMPLEX64,
  DAGCUT_COMPLEX128,
  DAGCUT_BFLOAT16,
  DAGCUT_FLOAT8E4M3FN,
  DAGCUT_FLOAT8E4M3FNUZ,
  DAGCUT_FLOAT8E5M2,
  DAGCUT_FLOAT8E5M2FNUZ,
  DAGCUT_UINT4,
  DAGCUT_INT4,
  DAGCUT_FLOAT4E2M1,
  DAGCUT_FLOAT8E8M0,
  DAGCUT_UINT2,
  DAGCUT_INT2,
};

enum { DAGCUT_DENSE, DAGCUT_COORDINATES, DAGCUT_COMPRESSED_ROWS, DAGCUT_ROW_SPARSE };

typedef struct DagcutDim {
  /// Negative if it is not fixed.
  int64_t size;
  /// Such as "batch", or empty.
  DagcutText symbol;
} DagcutDim;

/// What is known of a value. All but `kind` describe tensors only.
typedef struct DagcutType {
  uint8_t kind;
  uint8_t element;
  uint8_t storage;
  /// False if even the rank is unknown.
  bool has_shape;
  size_t rank;
  const DagcutDim* dims;
} DagcutType;

// Tensors and attributes

/// A stretch of a weights file beside the model.
typedef struct DagcutExternalData {
  DagcutText folder;
  DagcutText location;
  uint64_t offset;
  /// UINT64_MAX means up to the end of the file.
  uint64_t length;
} DagcutExternalData;

/// To make a tensor, set `type` and `bytes`. To read one of dagcut's, call `read`.
typedef struct DagcutTensor {
  DagcutType type;
  /// Row-major and little-endian. Empty for external data, strings and sparse tensors.
  DagcutText bytes;
  /// What the file's format knows of it beyond that.
  DagcutText payload;
  /// Null if the elements are in memory.
  const DagcutExternalData* external;
  /// For the two functions below.
  const void* owner;
  /// Gives the elements, and loads them first if they are external.
  DagcutStatus (*read)(const struct DagcutTensor* self, DagcutText* bytes, DagcutError* error);
  /// Keeps the elements alive until the slot is released. Its `data` is null if that failed.
  /// If a tensor that is passed to dagcut has this function, it is shared and not copied.
  DagcutSlot (*retain)(const struct DagcutTensor* self);
} DagcutTensor;

enum {
  DAGCUT_ATTRIBUTE_BOOLEAN,
  DAGCUT_ATTRIBUTE_INTEGER,
  DAGCUT_ATTRIBUTE_REAL,
  DAGCUT_ATTRIBUTE_TEXT,
  DAGCUT_ATTRIBUTE_INTEGERS,
  DAGCUT_ATTRIBUTE_REALS,
  DAGCUT_ATTRIBUTE_TEXTS,
  DAGCUT_ATTRIBUTE_TENSOR,
};

typedef struct DagcutAttribute {
  DagcutText name;
  /// Which member of `as` holds the value.
  uint32_t kind;
  /// The length of a list.
  size_t count;
  union {
    bool boolean;
    int64_t integer;
    double real;
    DagcutText text;
    const int64_t* integers;
    const double* reals;
    const DagcutText* texts;
    const DagcutTensor* tensor;
  } as;
} DagcutAttribute;

/// A node's attributes, a backend's settings, or the caller's options.
typedef struct DagcutAttributes {
  const DagcutAttribute* data;
  size_t size;
} DagcutAttributes;

typedef struct DagcutOperator {
  DagcutText name;
  /// Empty for a format's standard operators.
  DagcutText domain;
  int64_t version;
  DagcutText overload;
  /// The values of the attributes that a node leaves out.
  DagcutAttributes defaults;
} DagcutOperator;

// Graphs

/// What nodes and values refer to by index. Graphs that were derived from one another share it.
typedef struct DagcutCatalogue {
  DagcutTable table;
  /// The plugin's, for what it learns of this catalogue. It starts empty.
  DagcutSlot* slot;
  const DagcutOperator* operators;
  const DagcutType* types;
  const DagcutAttributes* attributes;
  const DagcutText* devices;
  uint32_t operator_count;
  uint32_t type_count;
  uint32_t attributes_count;
  uint32_t device_count;
} DagcutCatalogue;

/// The bits of a node's traits. dagcut/graph/data.hpp explains each.
enum {
  DAGCUT_TRAIT_CONSTANT = 1 << 0,
  DAGCUT_TRAIT_SIDE_EFFECT = 1 << 1,
  DAGCUT_TRAIT_RANDOM = 1 << 2,
  DAGCUT_TRAIT_OPEN_BODIES = 1 << 3,
  DAGCUT_TRAIT_PROJECTION = 1 << 4,
  DAGCUT_TRAIT_OFFLOADED = 1 << 5,
  DAGCUT_TRAIT_HAS_BODIES = 1 << 6,
  DAGCUT_TRAIT_FUSED = 1 << 7,
};

enum {
  DAGCUT_ORIGIN_RESULT,
  DAGCUT_ORIGIN_INPUT,
  DAGCUT_ORIGIN_WEIGHT,
  DAGCUT_ORIGIN_CAPTURE,
  DAGCUT_ORIGIN_OMITTED,
};

typedef struct DagcutValueFlags {
  uint8_t origin;
  /// A stored weight, or a constant node's output.
  bool weight;
  /// Computed from weights alone.
  bool constant;
  bool graph_output;
} DagcutValueFlags;

/// Values with ids in a row.
typedef struct DagcutValueRange {
  DagcutValue first;
  uint32_t count;
} DagcutValueRange;

/// Texts in one array, laid out like DagcutLists.
typedef struct DagcutTexts {
  const uint32_t* starts;
  const char* items;
} DagcutTexts;

/// `from` must run before `to`, although no value passes between them.
typedef struct DagcutOrderEdge {
  DagcutNode from;
  DagcutNode to;
  /// It follows from a side effect or an in-place write, and the file does not state it.
  bool effect;
} DagcutOrderEdge;

typedef struct DagcutGraph DagcutGraph;

typedef struct DagcutBody {
  /// Its role in the node, such as "then_branch".
  DagcutText label;
  const DagcutGraph* graph;
} DagcutBody;

/// What a fused node stands for: some nodes of another graph, or all of it if none is listed.
typedef struct DagcutRegion {
  const DagcutGraph* source;
  DagcutIds nodes;
  DagcutIds inputs;
  DagcutIds outputs;
} DagcutRegion;

struct DagcutGraph {
  DagcutTable table;
  /// The plugin's, for what it learns of this graph. It starts empty.
  DagcutSlot* slot;
  const DagcutCatalogue* catalogue;
  DagcutText name;
  /// The format that it was read from, which alone understands its payloads.
  DagcutText format;
  DagcutText payload;
  uint32_t node_count;
  uint32_t value_count;
  /// How deep bodies nest in it.
  uint32_t depth;

  DagcutIds inputs;
  /// What it reads, as a body, from the graph around it.
  DagcutIds captures;
  DagcutIds outputs;

  // One entry for each node. The first three are indices into the catalogue.
  const uint32_t* node_operators;
  const uint32_t* node_attributes;
  const uint32_t* node_devices;
  const uint8_t* node_traits;
  /// Its inputs, then the values that its bodies capture.
  DagcutLists node_operands;
  const DagcutValueRange* node_outputs;
  DagcutTexts node_names;
  DagcutTexts node_payloads;

  // One entry for each value.
  /// DAGCUT_NONE if it comes from outside.
  const DagcutNode* value_producers;
  const uint32_t* value_types;
  const DagcutValueFlags* value_flags;
  DagcutTexts value_names;
  DagcutTexts value_payloads;

  // What few values or nodes have: their ids, ascending, then an entry for each.
  DagcutIds tensor_owners;
  const DagcutTensor* tensors;
  DagcutIds body_owners;
  const DagcutBody* bodies;
  DagcutIds fused_nodes;
  const DagcutRegion* regions;

  const DagcutOrderEdge* order_edges;
  size_t order_edge_count;
};

// Shorthands. Those that take a value accept DAGCUT_NONE.

/// The position of the first of the ascending `ids` that is not below `id`.
static inline size_t dagcut_lower_bound(DagcutIds ids, uint32_t id) {
  size_t low = 0;
  for (size_t high = ids.size; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (ids.data[middle] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// `dagcut_text_at(graph->node_names, node)`
static inline DagcutText dagcut_text_at(DagcutTexts texts, uint32_t index) {
  const uint32_t start = texts.starts[index];
  const uint32_t size = texts.starts[index + 1] - start;
  const DagcutText text = {size ? texts.items + start : "", size};
  return text;
}

static inline const DagcutOperator* dagcut_operator(const DagcutGraph* graph, DagcutNode node) {
  return &graph->catalogue->operators[graph->node_operators[node]];
}

static inline bool dagcut_is(const DagcutGraph* graph, DagcutNode node, const char* op) {
  return dagcut_text_is(dagcut_operator(graph, node)->name, op);
}

/// Null if there is none of that name.
static inline const DagcutAttribute* dagcut_find(DagcutAttributes attributes, const char* name) {
  size_t i = 0;
  while (i < attributes.size && !dagcut_text_is(attributes.data[i].name, name)) ++i;
  return i < attributes.size ? &attributes.data[i] : NULL;  // NOLINT(modernize-use-nullptr)
}

/// The stated value, else the operator's default, else null.
static inline const DagcutAttribute* dagcut_attribute(const DagcutGraph* graph, DagcutNode node,
                                                      const char* name) {
  const DagcutAttribute* stated =
      dagcut_find(graph->catalogue->attributes[graph->node_attributes[node]], name);
  return stated ? stated : dagcut_find(dagcut_operator(graph, node)->defaults, name);
}

/// The node's operands, without those that its bodies capture.
static inline DagcutIds dagcut_inputs(const DagcutGraph* graph, DagcutNode node) {
  DagcutIds inputs = dagcut_list(graph->node_operands, node);
  const DagcutIds owners = graph->body_owners;
  for (size_t i = dagcut_lower_bound(owners, node); i < owners.size && owners.data[i] == node;
       ++i) {
    inputs.size -= graph->bodies[i].graph->captures.size;
  }
  return inputs;
}

/// DAGCUT_NONE past the end.
static inline DagcutValue dagcut_input(const DagcutGraph* graph, DagcutNode node, size_t position) {
  const DagcutIds inputs = dagcut_inputs(graph, node);
  return position < inputs.size ? inputs.data[position] : DAGCUT_NONE;
}

/// DAGCUT_NONE past the end.
static inline DagcutValue dagcut_output(const DagcutGraph* graph, DagcutNode node,
                                        uint32_t position) {
  const DagcutValueRange outputs = graph->node_outputs[node];
  return position < outputs.count ? outputs.first + position : DAGCUT_NONE;
}

static inline const DagcutType* dagcut_type(const DagcutGraph* graph, DagcutValue value) {
  return &graph->catalogue->types[value == DAGCUT_NONE ? 0 : graph->value_types[value]];
}

static inline DagcutValueFlags dagcut_flags(const DagcutGraph* graph, DagcutValue value) {
  const DagcutValueFlags left_out = {DAGCUT_ORIGIN_OMITTED, false, false, false};
  return value == DAGCUT_NONE ? left_out : graph->value_flags[value];
}

/// A weight's contents; null if the file does not hold them.
static inline const DagcutTensor* dagcut_tensor(const DagcutGraph* graph, DagcutValue value) {
  const size_t i = dagcut_lower_bound(graph->tensor_owners, value);
  const bool found = i < graph->tensor_owners.size && graph->tensor_owners.data[i] == value;
  return found ? &graph->tensors[i] : NULL;  // NOLINT(modernize-use-nullptr)
}
