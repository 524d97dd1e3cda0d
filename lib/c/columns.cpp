#include "dagcut/c/columns.h"

#include "dagcut/formats/columns.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/runtime/c_calls.hpp"

DagcutStatus dagcut_list_column(DagcutText path, DagcutText column, DagcutColumnVisitor visit,
                                void* data, DagcutError* error) {
  using namespace dagcut;
  const auto read = [](DagcutText text) {
    return std::string_view(c::array(text.data, text.size));
  };
  const auto lend = [](const std::string& text) { return DagcutText{text.data(), text.size()}; };
  return c::guarded(error, [&] {
    const auto& visitor = c::required(visit, "the visitor");
    for (const ColumnStep& step : column_steps(read_graph(read(path)), read(column))) {
      const DagcutColumnStep lent{.table = DAGCUT_TABLE(DagcutColumnStep),
                                  .node = lend(step.node),
                                  .op = lend(step.op),
                                  .parameters = lend(step.parameters),
                                  .backend = lend(step.backend)};
      c::call("the visitor", &visitor, data, &lent);
    }
  });
}
