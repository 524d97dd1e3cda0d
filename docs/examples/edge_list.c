#include <dagcut/c/edges.h>

int main(void) {
  enum { X, CONV, SORT, ADD, RELU, COUNT };
  const uint8_t accepted[COUNT] = {[CONV] = 1, [ADD] = 1, [RELU] = 1};
  const DagcutEdge edges[] = {
      {X, CONV, 0}, {CONV, SORT, 0}, {CONV, ADD, 0}, {SORT, ADD, 0}, {ADD, RELU, 0}};
  const DagcutEdgeList graph = {.table = DAGCUT_TABLE(DagcutEdgeList),
                                .accepted = accepted,
                                .vertex_count = COUNT,
                                .edges = edges,
                                .edge_count = sizeof edges / sizeof *edges};
  DagcutEdgePlan* plan = nullptr;
  DagcutError error;
  if (dagcut_plan_edges(&graph, DAGCUT_GROUP_FEWEST, &plan, &error) != DAGCUT_OK) {
    fputs(error.message, stderr);
    return 1;
  }
  DagcutGroup group;
  for (size_t number = 0; number < dagcut_edge_plan_size(plan); ++number) {
    dagcut_edge_plan_group(plan, number, &group, nullptr);
    printf("group %zu: size %zu, from %u\n", number, group.members.size, group.members.data[0]);
  }
  dagcut_edge_plan_free(plan);
}
