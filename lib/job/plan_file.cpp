#include "dagcut/job/plan_file.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "dagcut/archive/object_graph.hpp"
#include "dagcut/archive/values.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/progress.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

// A change to these lists needs a new version: see docs/stored-formats.md.
BOOST_DESCRIBE_ENUM(Ports, per_value, per_use)
BOOST_DESCRIBE_STRUCT(Preparation, (),
                      (inline_functions, kept_functions, dims, shapes, fold_shapes, kept_calls))
BOOST_DESCRIBE_STRUCT(ValueTypes, (), (table, positions))
BOOST_DESCRIBE_STRUCT(Layout, (), (scope, members, inputs, outputs, serials, order, lower_bound))
BOOST_DESCRIBE_STRUCT(Plan, (), (fingerprint, backend, property, ports, needs_backend, layouts))
BOOST_DESCRIBE_STRUCT(Adjustment::Edit, (), (scope, node, attributes))
BOOST_DESCRIBE_STRUCT(Adjustment, (), (fingerprint, backend, property, edits))
BOOST_DESCRIBE_STRUCT(Duplication::Copy, (), (scope, reader, producer))
BOOST_DESCRIBE_STRUCT(Duplication, (), (fingerprint, copies))
BOOST_DESCRIBE_STRUCT(PlanFile, (), (preparation, options, stages, types))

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

// Version 1 has no kept calls and no types.
struct FirstPreparation : Preparation {};
BOOST_DESCRIBE_STRUCT(FirstPreparation, (),
                      (inline_functions, kept_functions, dims, shapes, fold_shapes))
struct FirstPlanFile {
  FirstPreparation preparation{};
  Attributes options{};
  std::vector<Stage> stages{};
};
BOOST_DESCRIBE_STRUCT(FirstPlanFile, (), (preparation, options, stages))

template <class Root>
ObjectSchema plan_schema() {
  return {.kind = "plan",
          .version = 2,
          .types =
              TypeRegistry().add<std::shared_ptr<Root>>("PlanFile").template add<Tensor>("Tensor")};
}

template <class Root>
Root load(const JsonDocument& document) {
  return std::move(*load_objects<std::shared_ptr<Root>>(document, plan_schema<Root>()));
}

}  // namespace

ValueTypes ValueTypes::of(const Graph& graph) {
  ValueTypes types{.table = {std::from_range, graph.tables().types}};
  for (const ValueId value : graph.values())
    types.positions.push_back(index_of(graph.type_id(value)));
  return types;
}

Graph ValueTypes::laid_over(const Graph& graph) const {
  if (positions.empty() || positions.size() != graph.value_count()) return graph;
  GraphTables tables = graph.tables();
  GraphData data = graph.data();
  for (const auto [value, position] : std::views::zip(graph.values(), positions)) {
    if (position >= table.size())
      throw Error("the plan gives a value a type that it does not hold");
    // A weight with contents has the type of those.
    if (graph.tensor(value) == nullptr)
      data.types[value] = id_at<TypeId>(tables.types.size() + position);
  }
  tables.types.append_range(table);
  data.tables = std::make_shared<const GraphTables>(std::move(tables));
  return Graph(std::make_shared<const GraphData>(std::move(data)));
}

PlanFile read_plan_file(const std::filesystem::path& path) try {
  const Activity activity("Reading the plan");
  const JsonDocument document(InputFile(path).contents());
  const ObjectSchema schema = plan_schema<PlanFile>();
  require_versioned(document.root(), schema.kind, schema.version);
  if (document.root()["version"].integer() > 1) return load<PlanFile>(document);
  auto [preparation, options, stages] = load<FirstPlanFile>(document);
  return {std::move(preparation), std::move(options), std::move(stages)};
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

void write_plan_file(const PlanFile& plan, const std::filesystem::path& path, Outputs& outputs) {
  const Activity activity("Writing the plan");
  const std::string text = save_objects(std::make_shared<PlanFile>(plan), plan_schema<PlanFile>());
  outputs.create(path).write(text);
}

}  // namespace dagcut
