#include "dagcut/job/plan_file.hpp"

#include <memory>
#include <utility>

#include "dagcut/archive/object_graph.hpp"
#include "dagcut/archive/values.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

// A change to these lists needs a new version: see docs/stored-formats.md.
BOOST_DESCRIBE_ENUM(Ports, per_value, per_use)
BOOST_DESCRIBE_STRUCT(Preparation, (),
                      (inline_functions, kept_functions, dims, shapes, fold_shapes))
BOOST_DESCRIBE_STRUCT(Layout, (), (scope, members, inputs, outputs, serials, order, lower_bound))
BOOST_DESCRIBE_STRUCT(Plan, (), (fingerprint, backend, property, ports, needs_backend, layouts))
BOOST_DESCRIBE_STRUCT(Adjustment::Edit, (), (scope, node, attributes))
BOOST_DESCRIBE_STRUCT(Adjustment, (), (fingerprint, backend, property, edits))
BOOST_DESCRIBE_STRUCT(Duplication::Copy, (), (scope, reader, producer))
BOOST_DESCRIBE_STRUCT(Duplication, (), (fingerprint, copies))
BOOST_DESCRIBE_STRUCT(PlanFile, (), (preparation, options, stages))

template <>
inline constexpr auto alternative_names<Stage> =
    std::to_array<std::string_view>({"duplication", "plan", "adjustment"});

/// A running order lists every node, so a step is one number: a node's id, or -1 - a subgraph's.
template <>
struct Stored<Step> {
  using Form = std::int64_t;

  static Form save(Step step, const ArchiveContext& /*context*/) {
    if (const auto* node = std::get_if<NodeId>(&step)) return index_of(*node);
    return -1 - Form{index_of(std::get<SubgraphId>(step))};
  }
  static Step load(Form step, const ArchiveContext& /*context*/) {
    const Form id = step < 0 ? -1 - step : step;
    if (!std::in_range<std::uint32_t>(id)) throw Error("no node or subgraph has such a number");
    return step < 0 ? Step(id_at<SubgraphId>(id)) : Step(id_at<NodeId>(id));
  }
};

namespace {

using Root = std::shared_ptr<PlanFile>;

ObjectSchema plan_schema() {
  return {.kind = "plan",
          .version = 1,
          .types = TypeRegistry().add<Root>("PlanFile").add<Tensor>("Tensor")};
}

}  // namespace

PlanFile read_plan_file(const std::filesystem::path& path) try {
  return std::move(*load_objects<Root>(JsonDocument(InputFile(path).contents()), plan_schema()));
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_plan_file(const PlanFile& plan, const std::filesystem::path& path, Outputs& outputs) {
  const std::string text = save_objects(std::make_shared<PlanFile>(plan), plan_schema());
  outputs.create(path).write(text);
}

}  // namespace dagcut
