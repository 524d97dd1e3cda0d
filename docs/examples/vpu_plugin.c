// A plugin in plain C, for a vector unit that runs float32 element-wise operators, and
// convolutions with the Relu that follows them.
//
//     cc -std=c23 -shared -fPIC vpu_plugin.c -o vpu.so

#include <dagcut/c/plugin.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

// A selector with state: a convolution, and then a Relu if nothing else needs what lies between.

typedef struct {
  bool activated;
} Chain;

static DagcutAnswer start_chain(void*, const DagcutView* view, DagcutNode seed, DagcutError*) {
  return dagcut_is(view->graph, seed, "Conv");
}

static DagcutAnswer extend_chain(void* state, const DagcutView* view, DagcutNode member,
                                 DagcutNode consumer, DagcutError*) {
  Chain* chain = state;
  if (chain->activated || !dagcut_is(view->graph, consumer, "Relu")) return DAGCUT_NO;
  const DagcutValue between = dagcut_output(view->graph, member, 0);
  chain->activated =
      view->consumers(view, member).size == 1 && !dagcut_flags(view->graph, between).graph_output;
  return chain->activated;
}

static DagcutStatus reset_chain(void* state, DagcutError*) {
  *(Chain*)state = (Chain){};
  return DAGCUT_OK;
}

static const DagcutSelector chains = {
    .table = DAGCUT_TABLE(DagcutSelector),
    .state_size = sizeof(Chain),
    .select = start_chain,
    .select_output = extend_chain,
    .reset = reset_chain,
};

static DagcutStatus name_kernel(void*, const DagcutSubgraph* subgraph, DagcutError*) {
  const Chain* chain = subgraph->candidates[0].state;
  char name[32];
  snprintf(name, sizeof name, "%s_%u", chain->activated ? "conv_relu" : "conv", subgraph->id);
  subgraph->replace(subgraph, &(DagcutReplacement){.table = DAGCUT_TABLE(DagcutReplacement),
                                                   .name = dagcut_text(name)});
  return DAGCUT_OK;
}

static const DagcutProperty convolutions = {
    .table = DAGCUT_TABLE(DagcutProperty),
    .name = DAGCUT_TEXT("convolutions"),
    .selector = &chains,
    .create = name_kernel,
};

// A selector that judges each node alone, and says why not.

static DagcutAnswer is_element_wise(void*, const DagcutView* view, DagcutNode node, DagcutError*) {
  const DagcutGraph* graph = view->graph;
  if (!dagcut_is(graph, node, "Relu") && !dagcut_is(graph, node, "Add")) return DAGCUT_NO;
  const DagcutType* type = dagcut_type(graph, dagcut_input(graph, node, 0));
  if (type->element == DAGCUT_FLOAT32) return DAGCUT_YES;
  return view->refuse(view, node,
                      &(DagcutReason){.kind = DAGCUT_REASON_CONSTRAINT,
                                      .detail = DAGCUT_TEXT("its input is not float32"),
                                      .constraint = DAGCUT_TEXT("float32")});
}

static const DagcutSelector element_wise = {
    .table = DAGCUT_TABLE(DagcutSelector),
    .judges_nodes_alone = dagcut_always,
    .select = is_element_wise,
};

// The caller's options: --option slots=N is how many operators one program may have.

static DagcutStatus read_options(void*, const DagcutPass* pass, DagcutError* error) {
  DagcutSettings settings = {.table = DAGCUT_TABLE(DagcutSettings),
                             .grouping = DAGCUT_GROUP_FEWEST};
  const DagcutAttribute* slots = dagcut_find(pass->options, "slots");
  if (slots) {
    if (slots->kind != DAGCUT_ATTRIBUTE_INTEGER || slots->as.integer < 1) {
      return dagcut_fail(error, "slots is not a positive integer", "try --option slots=8");
    }
    settings.max_nodes = (DagcutLimit)DAGCUT_AT_MOST(slots->as.integer);
  }
  pass->configure(pass, &settings);
  return DAGCUT_OK;
}

static const DagcutProperty programs = {
    .table = DAGCUT_TABLE(DagcutProperty),
    .name = DAGCUT_TEXT("programs"),
    .selector = &element_wise,
    .before_pass = read_options,
};

// The backend keeps no state, so every caller can have the same one.

static const DagcutProperty* const properties[] = {&convolutions, &programs};
static const DagcutText operators[] = {DAGCUT_TEXT("Conv"), DAGCUT_TEXT("Relu"),
                                       DAGCUT_TEXT("Add")};

static const DagcutText options[] = {DAGCUT_TEXT("slots")};
static const DagcutAttribute attributes[] = {{.name = DAGCUT_TEXT("options"),
                                              .kind = DAGCUT_ATTRIBUTE_TEXTS,
                                              .count = COUNT(options),
                                              .as.texts = options}};

static const DagcutBackend vpu = {
    .table = DAGCUT_TABLE(DagcutBackend),
    .name = DAGCUT_TEXT("vpu"),
    .description = DAGCUT_TEXT("An example in plain C"),
    .attributes = {attributes, COUNT(attributes)},
    .properties = properties,
    .property_count = COUNT(properties),
    .operators = operators,
    .operator_count = COUNT(operators),
};

static DagcutStatus open_backend(const DagcutBackend** backend, DagcutError*) {
  *backend = &vpu;
  return DAGCUT_OK;
}

const DagcutPlugin* dagcut_plugin(uint32_t) {
  static const DagcutPlugin plugin = {.table = DAGCUT_TABLE(DagcutPlugin), .open = open_backend};
  return &plugin;
}
