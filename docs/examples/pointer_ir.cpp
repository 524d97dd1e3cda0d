#include <format>
#include <print>

#include "dagcut/partition/own_graph.hpp"

struct Op {
  std::string name;
  std::vector<Op*> operands;
};

int main() try {
  Op x{"x", {}}, w{"w", {}}, conv{"conv", {&x, &w}}, sort{"sort", {&conv}};
  Op add{"add", {&conv, &sort}}, relu{"relu", {&add}};
  const std::vector<Op*> ops{&relu, &add, &sort, &conv, &w, &x};  // In any order.

  const auto plan = dagcut::plan_vertices(
      ops, &Op::operands, [&](Op* op) { return op != &x && op != &sort; }, {.weights = {&w}});

  for (Op* op : plan.order()) {
    const auto group = plan.group_of(op);
    std::println("{} runs {}", op->name,
                 group ? std::format("in group {}", *group) : "on the host");
  }
  for (const auto input : plan.inputs(1)) std::println("group 1 reads {}", input.vertex->name);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
