// The selectors of twins.hpp, step for step, in C.

#include <dagcut/c/plugin.h>
#include <stdlib.h>

static bool is_listed(DagcutText op) {
  return dagcut_text_is(op, "Relu") || dagcut_text_is(op, "Add");
}

static DagcutAnswer look_up(void*, const DagcutView* view, DagcutNode node, DagcutError*) {
  if (!view->slot->data) {
    const DagcutCatalogue* known = view->graph->catalogue;
    bool* accepted = malloc(known->operator_count);
    if (!accepted) return DAGCUT_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < known->operator_count; ++i) {
      accepted[i] = is_listed(known->operators[i].name);
    }
    *view->slot = (DagcutSlot){accepted, free};
  }
  return ((const bool*)view->slot->data)[view->graph->node_operators[node]];
}

typedef struct {
  DagcutNode seed, last;
  int length;
} Chain;

static DagcutAnswer begin(void* state, const DagcutView* view, DagcutNode seed, DagcutError*) {
  *(Chain*)state = (Chain){seed, seed, 1};
  return is_listed(dagcut_operator(view->graph, seed)->name);
}

static DagcutAnswer extend(void* state, const DagcutView* view, DagcutNode member,
                           DagcutNode consumer, DagcutError*) {
  Chain* chain = state;
  if (member != chain->last || chain->length == 4 || view->consumers(view, member).size != 1 ||
      !is_listed(dagcut_operator(view->graph, consumer)->name)) {
    return DAGCUT_NO;
  }
  *chain = (Chain){chain->seed, consumer, chain->length + 1};
  return DAGCUT_YES;
}

static DagcutStatus restart(void* state, DagcutError*) {
  Chain* chain = state;
  *chain = (Chain){chain->seed, chain->seed, 1};
  return DAGCUT_OK;
}

static const DagcutAttribute devices[] = {
    {DAGCUT_TEXT("device"), DAGCUT_ATTRIBUTE_TEXT, .as.text = DAGCUT_TEXT("per_node")},
    {DAGCUT_TEXT("device"), DAGCUT_ATTRIBUTE_TEXT, .as.text = DAGCUT_TEXT("stateful")},
};

static const DagcutProperty* const twins[] = {
    &(DagcutProperty){
        .table = DAGCUT_TABLE(DagcutProperty),
        .name = DAGCUT_TEXT("ops"),
        .attributes = {&devices[0], 1},
        .selector = &(DagcutSelector){.table = DAGCUT_TABLE(DagcutSelector),
                                      .judges_nodes_alone = dagcut_always,
                                      .select = look_up},
        .settings = &(DagcutSettings){.table = DAGCUT_TABLE(DagcutSettings),
                                      .grouping = DAGCUT_GROUP_FEWEST},
    },
    &(DagcutProperty){
        .table = DAGCUT_TABLE(DagcutProperty),
        .name = DAGCUT_TEXT("chain"),
        .attributes = {&devices[1], 1},
        .selector = &(DagcutSelector){.table = DAGCUT_TABLE(DagcutSelector),
                                      .state_size = sizeof(Chain),
                                      .select = begin,
                                      .select_output = extend,
                                      .reset = restart},
    },
};

static DagcutStatus open_twins(const DagcutBackend** backend, DagcutError*) {
  static const DagcutBackend both = {.table = DAGCUT_TABLE(DagcutBackend),
                                     .name = DAGCUT_TEXT("ops"),
                                     .properties = twins,
                                     .property_count = 2};
  *backend = &both;
  return DAGCUT_OK;
}

const DagcutPlugin* dagcut_plugin(uint32_t) {
  static const DagcutPlugin plugin = {.table = DAGCUT_TABLE(DagcutPlugin), .open = open_twins};
  return &plugin;
}
