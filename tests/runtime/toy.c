// A plugin in C that interprets a few operators on float32, and breaks when it is asked to.
//
// | Option          | What it does                                                   |
// |-----------------|----------------------------------------------------------------|
// | fail=OP         | A subgraph that holds OP does not compile                      |
// | together=OTHER  | ...but only if it holds OTHER too                              |
// | wrong=OP        | OP's results are too large by 1                                |
// | fail_to_run=OP  | A subgraph that holds OP compiles, and reports an error if run |
//
// Its version is the environment's TOY_VERSION. Its kernels hold their weights, and can be saved.

#include <math.h>
#include <stdlib.h>

#include "dagcut/c/plugin.h"

typedef enum { MATMUL, ADD, MUL, NEG, RELU, SIGMOID, TANH, READ, WRITE, FAIL } Action;

static const DagcutText operators[] = {
    DAGCUT_TEXT("MatMul"), DAGCUT_TEXT("Add"),     DAGCUT_TEXT("Mul"), DAGCUT_TEXT("Neg"),
    DAGCUT_TEXT("Relu"),   DAGCUT_TEXT("Sigmoid"), DAGCUT_TEXT("Tanh")};

/// Where a value lies in the kernel's memory.
typedef struct {
  size_t start;
  size_t count;
} Place;

typedef struct {
  Action action;
  float error;
  Place a, b, result;
  /// The position of the buffer to read or write, or the columns of a product.
  size_t number;
} Step;

/// One block without pointers, so it is saved as it is. The memory's first state follows the steps.
typedef struct {
  size_t bytes;
  size_t step_count;
  size_t float_count;
  Step steps[];
} Program;

static float* memory_of(Program* program) { return (float*)(program->steps + program->step_count); }

/// READ if it is none of ours.
static Action action_of(const DagcutGraph* graph, DagcutNode node) {
  Action action = MATMUL;
  while (action < READ && !dagcut_is(graph, node, operators[action].data)) ++action;
  return action;
}

static DagcutAnswer select_node(void*, const DagcutView* view, DagcutNode node, DagcutError*) {
  const DagcutGraph* graph = view->graph;
  return action_of(graph, node) != READ &&
         dagcut_type(graph, dagcut_output(graph, node, 0))->element == DAGCUT_FLOAT32;
}

static bool is_named(DagcutAttributes options, const char* option, Action action) {
  const DagcutAttribute* value = dagcut_find(options, option);
  return value && value->kind == DAGCUT_ATTRIBUTE_TEXT &&
         dagcut_text_is(value->as.text, operators[action].data);
}

static bool holds_named(const DagcutGraph* graph, DagcutAttributes options, const char* option) {
  for (DagcutNode node = 0; node < graph->node_count; ++node) {
    if (is_named(options, option, action_of(graph, node))) return true;
  }
  return false;
}

/// Whether broadcasting only repeats `part` as a whole.
static bool repeats_in(const DagcutType* part, const DagcutType* whole) {
  size_t axis = 0;
  while (axis < part->rank && part->dims[axis].size == 1) ++axis;
  for (; axis < part->rank; ++axis) {
    if (part->dims[axis].size != whole->dims[whole->rank - part->rank + axis].size) return false;
  }
  return true;
}

static bool has_simple_shapes(const DagcutGraph* graph, DagcutNode node) {
  const DagcutType* a = dagcut_type(graph, dagcut_input(graph, node, 0));
  const DagcutType* b = dagcut_type(graph, dagcut_input(graph, node, 1));
  const DagcutType* result = dagcut_type(graph, dagcut_output(graph, node, 0));
  if (action_of(graph, node) == MATMUL) return b->rank == 2;
  return repeats_in(a, result) && repeats_in(b, result);
}

/// Returns how many floats all values take.
static size_t lay_out(const DagcutGraph* graph, Place* places) {
  size_t total = 0;
  for (DagcutValue value = 0; value < graph->value_count; ++value) {
    const DagcutType* type = dagcut_type(graph, value);
    size_t count = 1;
    for (size_t axis = 0; axis < type->rank; ++axis) count *= (size_t)type->dims[axis].size;
    places[value] = (Place){total, count};
    total += count;
  }
  return total;
}

static void write_steps(const DagcutGraph* graph, DagcutAttributes options, const Place* places,
                        Step* next) {
  for (size_t i = 0; i < graph->inputs.size; ++i) {
    *next++ = (Step){.action = READ, .result = places[graph->inputs.data[i]], .number = i};
  }
  for (DagcutNode node = 0; node < graph->node_count; ++node) {
    const Action action = action_of(graph, node);
    const DagcutIds inputs = dagcut_inputs(graph, node);
    const DagcutValue last = inputs.data[inputs.size - 1];
    *next++ = (Step){.action = is_named(options, "fail_to_run", action) ? FAIL : action,
                     .error = is_named(options, "wrong", action) ? 1 : 0,
                     .a = places[inputs.data[0]],
                     .b = places[last],
                     .result = places[dagcut_output(graph, node, 0)],
                     .number = action == MATMUL ? dagcut_type(graph, last)->dims[1].size : 0};
  }
  for (size_t i = 0; i < graph->outputs.size; ++i) {
    *next++ = (Step){.action = WRITE, .result = places[graph->outputs.data[i]], .number = i};
  }
}

static DagcutStatus compile(void*, const DagcutGraph* graph, DagcutAttributes options,
                            void** kernel, DagcutError* error) {
  if (holds_named(graph, options, "fail") &&
      (!dagcut_find(options, "together") || holds_named(graph, options, "together"))) {
    return dagcut_fail(error, "broken on purpose", "");
  }
  for (DagcutNode node = 0; node < graph->node_count; ++node) {
    if (!has_simple_shapes(graph, node)) return dagcut_fail(error, "its shapes are too hard", "");
  }
  Place places[graph->value_count];
  const Program sizes = {.step_count = graph->inputs.size + graph->node_count + graph->outputs.size,
                         .float_count = lay_out(graph, places)};
  const size_t bytes =
      sizeof sizes + sizes.step_count * sizeof(Step) + sizes.float_count * sizeof(float);
  Program* program = calloc(1, bytes);
  if (!program) return DAGCUT_OUT_OF_MEMORY;
  *program = sizes;
  program->bytes = bytes;
  write_steps(graph, options, places, program->steps);
  for (size_t i = 0; i < graph->tensor_owners.size; ++i) {
    const DagcutText weight = graph->tensors[i].bytes;
    memcpy(memory_of(program) + places[graph->tensor_owners.data[i]].start, weight.data,
           weight.size);
  }
  *kernel = program;
  return DAGCUT_OK;
}

static float element_of(const Step* step, const float* memory, size_t i) {
  const float* a = memory + step->a.start;
  const float* b = memory + step->b.start;
  if (step->action == MATMUL) {
    const size_t columns = step->number;
    const size_t inner = step->b.count / columns;
    float sum = 0;
    for (size_t k = 0; k < inner; ++k)
      sum += a[i / columns * inner + k] * b[k * columns + i % columns];
    return sum;
  }
  const float x = a[i % step->a.count];
  const float y = b[i % step->b.count];
  switch (step->action) {
    case ADD:
      return x + y;
    case MUL:
      return x * y;
    case NEG:
      return -x;
    case RELU:
      return x < 0 ? 0 : x;
    case SIGMOID:
      return 1 / (1 + expf(-x));
    default:
      return tanhf(x);
  }
}

static DagcutStatus run(void* kernel, const DagcutBuffers* buffers, DagcutError* error) {
  Program* program = kernel;
  float* memory = malloc(program->float_count * sizeof(float));
  if (!memory) return DAGCUT_OUT_OF_MEMORY;
  memcpy(memory, memory_of(program), program->float_count * sizeof(float));
  DagcutStatus status = DAGCUT_OK;
  for (const Step* step = program->steps; step < program->steps + program->step_count; ++step) {
    float* result = memory + step->result.start;
    for (size_t i = 0; i < step->result.count; ++i) {
      if (step->action == READ) {
        result[i] = ((const float*)buffers->inputs[step->number])[i];
      } else if (step->action == WRITE) {
        ((float*)buffers->outputs[step->number])[i] = result[i];
      } else {
        result[i] = element_of(step, memory, i) + step->error;
      }
    }
    if (step->action == FAIL) status = dagcut_fail(error, "stopped on purpose", "");
  }
  free(memory);
  return status;
}

static DagcutStatus version(void*, const DagcutSink* sink, DagcutError*) {
  const char* chosen = getenv("TOY_VERSION");
  sink->write(sink, dagcut_text(chosen ? chosen : "1"));
  return DAGCUT_OK;
}

static DagcutAnswer save(void* kernel, const DagcutSink* sink, DagcutError*) {
  sink->write(sink, (DagcutText){kernel, ((const Program*)kernel)->bytes});
  return DAGCUT_YES;
}

static DagcutStatus load(void*, DagcutText saved, void** kernel, DagcutError*) {
  *kernel = malloc(saved.size);
  if (!*kernel) return DAGCUT_OUT_OF_MEMORY;
  memcpy(*kernel, saved.data, saved.size);
  return DAGCUT_OK;
}

static const DagcutCompiler compiler = {
    .table = DAGCUT_TABLE(DagcutCompiler),
    .version = version,
    .compile = compile,
    .run = run,
    .destroy = free,
    .save = save,
    .load = load,
};

static DagcutStatus open_backend(const DagcutBackend** opened, DagcutError*) {
  static const DagcutSelector selector = {.table = DAGCUT_TABLE(DagcutSelector),
                                          .judges_nodes_alone = dagcut_always,
                                          .select = select_node};
  static const DagcutSettings settings = {.table = DAGCUT_TABLE(DagcutSettings),
                                          .grouping = DAGCUT_GROUP_FEWEST};
  static const DagcutProperty property = {.table = DAGCUT_TABLE(DagcutProperty),
                                          .name = DAGCUT_TEXT("main"),
                                          .selector = &selector,
                                          .settings = &settings};
  static const DagcutProperty* const properties[] = {&property};
  static const DagcutBackend backend = {.table = DAGCUT_TABLE(DagcutBackend),
                                        .name = DAGCUT_TEXT("toy"),
                                        .properties = properties,
                                        .property_count = 1,
                                        .operators = operators,
                                        .operator_count = READ,
                                        .compiler = &compiler};
  *opened = &backend;
  return DAGCUT_OK;
}

const DagcutPlugin* dagcut_plugin(uint32_t) {
  static const DagcutPlugin plugin = {.table = DAGCUT_TABLE(DagcutPlugin), .open = open_backend};
  return &plugin;
}
