// Plans edge lists from plain C. Prints each check that fails.

#include <dagcut/c/edges.h>

static int failures = 0;

static void check(bool holds, int line, const char* condition) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, condition);
  ++failures;
}

#define CHECK(condition) check(condition, __LINE__, #condition)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define IDS(...) ((DagcutIds){(uint32_t[]){__VA_ARGS__}, COUNT(((uint32_t[]){__VA_ARGS__}))})

static bool same(DagcutIds a, DagcutIds b) {
  return a.size == b.size && memcmp(a.data, b.data, a.size * sizeof *a.data) == 0;
}

enum { X, CONV, SORT, ADD, RELU };
static const uint8_t accepted[] = {[CONV] = 1, [ADD] = 1, [RELU] = 1};
static const DagcutEdge edges[] = {
    {X, CONV, 0}, {CONV, SORT, 0}, {SORT, ADD, 1}, {CONV, ADD, 0}, {ADD, RELU, 0}};
static const DagcutEdgeList around_sort = {.table = DAGCUT_TABLE(DagcutEdgeList),
                                           .accepted = accepted,
                                           .vertex_count = COUNT(accepted),
                                           .edges = edges,
                                           .edge_count = COUNT(edges)};

static DagcutEdgePlan* plan_of(DagcutEdgeList graph) {
  DagcutEdgePlan* plan = nullptr;
  CHECK(dagcut_plan_edges(&graph, DAGCUT_GROUP_FEWEST, &plan, nullptr) == DAGCUT_OK);
  return plan;
}

static DagcutGroup group_in(const DagcutEdgePlan* plan, size_t number) {
  DagcutGroup group = {};
  CHECK(dagcut_edge_plan_group(plan, number, &group, nullptr) == DAGCUT_OK);
  return group;
}

static bool fails(DagcutEdgeList graph, DagcutStatus status, const char* message) {
  DagcutEdgePlan* plan = nullptr;
  DagcutError error = {};
  return dagcut_plan_edges(&graph, DAGCUT_GROUP_FEWEST, &plan, &error) == status && !plan &&
         strstr(error.message, message);
}

static void groups_have_boundaries_and_an_order(void) {
  DagcutEdgePlan* plan = plan_of(around_sort);
  const DagcutGroup last = group_in(plan, 1);
  const DagcutResult inputs[] = {{SORT, 1}, {CONV, 0}};
  uint32_t number = 0;

  CHECK(dagcut_edge_plan_size(plan) == 2 && dagcut_edge_plan_lower_bound(plan) == 2);
  CHECK(same(dagcut_edge_plan_order(plan), IDS(X, CONV, SORT, ADD, RELU)));
  CHECK(same(last.members, IDS(ADD, RELU)));
  CHECK(last.inputs.size == 2 && memcmp(last.inputs.data, inputs, sizeof inputs) == 0);
  CHECK(last.outputs.size == 1 && last.outputs.data[0].vertex == RELU);
  CHECK(dagcut_edge_plan_group_of(plan, RELU, &number, nullptr) == DAGCUT_OK && number == 1);
  CHECK(dagcut_edge_plan_group_of(plan, X, &number, nullptr) == DAGCUT_OK && number == DAGCUT_NONE);
  dagcut_edge_plan_free(plan);
}

static void a_plan_says_why_vertices_are_apart(void) {
  DagcutEdgeList graph = around_sort;
  graph.max_nodes = (DagcutLimit)DAGCUT_AT_MOST(1);
  DagcutEdgePlan* plan = plan_of(graph);
  DagcutApart apart;

  dagcut_edge_plan_why_apart(plan, CONV, ADD, &apart, nullptr);
  CHECK(apart.cause == DAGCUT_APART_DETOUR && same(apart.path, IDS(CONV, SORT, ADD)));
  dagcut_apart_free(&apart);
  dagcut_edge_plan_why_apart(plan, ADD, RELU, &apart, nullptr);
  CHECK(apart.cause == DAGCUT_APART_LIMIT && apart.reason->kind == DAGCUT_REASON_TOO_LARGE);
  dagcut_apart_free(&apart);
  dagcut_edge_plan_why_apart(plan, ADD, ADD, &apart, nullptr);
  CHECK(apart.cause == DAGCUT_TOGETHER && !apart.reason);
  dagcut_apart_free(&apart);
  dagcut_edge_plan_free(plan);
}

static uint64_t from_table(void* sizes, DagcutResult result) {
  return ((const uint64_t*)sizes)[result.vertex];
}

static void sizes_weights_and_outputs_are_heeded(void) {
  uint64_t sizes[COUNT(accepted)] = {[X] = 100};
  const DagcutResult outputs[] = {{ADD, 0}, {RELU, 0}};
  DagcutEdgeList graph = around_sort;
  graph.weights = IDS(X);
  graph.outputs = (DagcutResults){outputs, COUNT(outputs)};
  graph.size_of = from_table;
  graph.context = sizes;
  graph.max_weight_bytes = (DagcutLimit)DAGCUT_AT_MOST(99);
  DagcutEdgePlan* plan = plan_of(graph);

  CHECK(dagcut_edge_plan_size(plan) == 1 && group_in(plan, 0).outputs.size == 2);
  dagcut_edge_plan_free(plan);
}

static void bad_graphs_have_their_own_statuses(void) {
  DagcutEdgeList graph = around_sort;
  graph.order_edges = &(DagcutEdge){.from = RELU, .to = ADD};
  graph.order_edge_count = 1;
  CHECK(fails(graph, DAGCUT_CYCLE, "the edges form a cycle"));

  graph = around_sort;
  graph.units = &IDS(CONV, ADD);
  graph.unit_count = 1;
  CHECK(fails(graph, DAGCUT_CYCLE, "the units form a cycle"));

  graph = around_sort;
  graph.vertex_count = RELU;
  CHECK(fails(graph, DAGCUT_OUT_OF_RANGE, "there is no vertex 4"));
  graph.edges = nullptr;
  CHECK(fails(graph, DAGCUT_FAILED, "null pointer"));
  CHECK(fails((DagcutEdgeList){0}, DAGCUT_FAILED, "interface version 0"));
}

static void bad_calls_fail(void) {
  DagcutEdgePlan* plan = nullptr;
  DagcutGroup group;
  DagcutApart apart;
  CHECK(dagcut_plan_edges(&around_sort, 3, &plan, nullptr) == DAGCUT_FAILED);
  CHECK(dagcut_plan_edges(nullptr, DAGCUT_GROUP_EACH, &plan, nullptr) == DAGCUT_FAILED);
  CHECK(dagcut_edge_plan_group(nullptr, 0, &group, nullptr) == DAGCUT_FAILED);

  plan = plan_of(around_sort);
  CHECK(dagcut_edge_plan_group(plan, 2, &group, nullptr) == DAGCUT_OUT_OF_RANGE);
  CHECK(dagcut_edge_plan_why_apart(plan, X, 5, &apart, nullptr) == DAGCUT_OUT_OF_RANGE);
  dagcut_edge_plan_free(plan);
}

int main(void) {
  groups_have_boundaries_and_an_order();
  a_plan_says_why_vertices_are_apart();
  sizes_weights_and_outputs_are_heeded();
  bad_graphs_have_their_own_statuses();
  bad_calls_fail();
  return failures != 0;
}
