#include "runtime/program.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "dagcut/graph/builder.hpp"
#include "dagcut/support/text.hpp"

#include "runtime/specialise.hpp"

namespace dagcut {
namespace {

/// Whether each node is needed for an output that has elements, or for its effect.
IdMap<NodeId, char> needed_nodes(const Graph& graph) {
  IdMap<NodeId, char> needed(graph.node_count());
  const auto need = [&](ValueId value) {
    if (value == omitted || is_held(graph, value)) return;
    if (const auto producer = graph.producer(value)) needed[*producer] = 1;
  };
  for (const ValueId value : graph.outputs()) {
    if (size_of(graph.type(value)).bytes != 0) need(value);
  }
  for (const NodeId node : std::views::reverse(graph.nodes())) {
    if (graph.traits(node).side_effect) needed[node] = 1;
    if (needed[node] != 0) std::ranges::for_each(graph.operands(node), need);
  }
  return needed;
}

/// Copies the needed nodes without names or payloads. Ports come in order of first use, so that
/// blocks of one structure become equal graphs.
class Lowering {
 public:
  Lowering(const Graph& graph, std::span<const std::uint32_t> arguments, const Compiler& compiler)
      : graph_(graph),
        compiler_(compiler),
        copies_(graph.value_count(), omitted),
        arguments_(graph.value_count()) {
    builder_.set_format(std::string(graph.format()));
    for (const auto [input, position] : std::views::zip(graph.inputs(), arguments)) {
      arguments_[input] = position;
    }
  }

  std::pair<Program, Graph> run() && {
    const auto needed = needed_nodes(graph_);
    for (const NodeId node : graph_.nodes()) {
      if (needed[node] != 0) copy(node);
    }
    std::map<ValueId, std::uint32_t> results;
    for (const ValueId value : graph_.outputs()) {
      Program::Output& output = program_.outputs.emplace_back(graph_.type(value));
      if (size_of(output.type).bytes == 0) {
        output.source = Tensor(output.type, std::string());
      } else if (is_held(graph_, value) || !graph_.producer(value)) {
        output.source = source_of(value);
      } else {
        const auto [entry, added] = results.try_emplace(value, results.size());
        if (added) builder_.add_output(copies_[value]);
        output.result = entry->second;
      }
    }
    return {std::move(program_), std::move(builder_).finish()};
  }

 private:
  void copy(NodeId node) {
    if (graph_.traits(node).has_bodies || graph_.traits(node).fused) {
      throw Error(describe(graph_, node) + " holds a graph, and only plain nodes are compiled");
    }
    std::vector<ValueId> operands;
    for (const ValueId value : graph_.operands(node)) {
      if (value != omitted && copies_[value] == omitted) copies_[value] = add_port(value);
      operands.push_back(value == omitted ? omitted : copies_[value]);
    }
    std::vector<ValueSpec> results;
    for (const ValueId value : graph_.outputs(node)) {
      results.push_back({.type = builder_.intern(graph_.type(value)),
                         .omitted = graph_.origin(value) == Origin::omitted});
    }
    const NodeId added = builder_.add_node({.op = builder_.intern(graph_.op(node)),
                                            .operands = operands,
                                            .outputs = results,
                                            .attributes = builder_.intern(graph_.attributes(node)),
                                            .traits = graph_.traits(node)});
    for (const auto [value, result] :
         std::views::zip(graph_.outputs(node), builder_.graph().outputs(added))) {
      copies_[value] = result;
    }
  }

  ValueId add_port(ValueId value) {
    const TypeId type = builder_.intern(graph_.type(value));
    if (is_held(graph_, value) && compiler_.needs_contents(graph_, value)) {
      const Tensor tensor = elements_of(value);
      return builder_.add_weight({.type = type, .tensor = &tensor});
    }
    program_.kernel_inputs.push_back(source_of(value));
    return builder_.add_input({.type = type});
  }

  /// Without the payload, in which a format keeps names.
  [[nodiscard]] Tensor elements_of(ValueId weight) const {
    const Tensor& tensor = *graph_.tensor(weight);
    const ByteSize size = size_of(tensor.type());
    if (tensor.type().storage != Storage::dense || !size.exact ||
        tensor.bytes().size() != size.bytes) {
      throw Error("weight " + in_quotes(graph_.name(weight)) + " is no dense array of numbers");
    }
    return {tensor.type(), tensor.bytes(), std::make_shared<Tensor>(tensor)};
  }

  [[nodiscard]] Program::Source source_of(ValueId value) const {
    if (!is_held(graph_, value)) return arguments_[value];
    Tensor tensor = elements_of(value);
    // A weight lies anywhere in its file. A copy is aligned for every element.
    const auto address = reinterpret_cast<std::uintptr_t>(tensor.bytes().data());
    if (address % alignof(std::max_align_t) == 0) return tensor;
    return Tensor(tensor.type(), std::string(tensor.bytes()));
  }

  const Graph& graph_;
  const Compiler& compiler_;
  GraphBuilder builder_;
  Program program_;
  IdMap<ValueId, ValueId> copies_;
  IdMap<ValueId, std::uint32_t> arguments_;
};

}  // namespace

std::vector<void*> Program::allocate(const Executable::Allocate& allocate) const {
  std::vector<void*> places(outputs.size());
  for (const auto& [i, output] : std::views::enumerate(outputs))
    places[i] = allocate(i, output.type);
  return places;
}

void Program::run(std::span<const Buffer> arguments, std::span<void* const> places) const {
  const auto address_of = [&](const Source& source) -> const void* {
    const auto* weight = std::get_if<Tensor>(&source);
    return weight != nullptr ? weight->bytes().data()
                             : arguments[std::get<std::uint32_t>(source)].data;
  };
  std::vector<void*> results;
  for (const auto& [output, place] : std::views::zip(outputs, places)) {
    if (!output.source && output.result == results.size()) results.push_back(place);
  }
  if (kernel) {
    const std::vector<const void*> inputs(std::from_range,
                                          std::views::transform(kernel_inputs, address_of));
    kernel->run(inputs, results);
  }
  for (const auto& [output, place] : std::views::zip(outputs, places)) {
    const void* from = output.source ? address_of(*output.source) : results[output.result];
    if (from == place) continue;
    std::copy_n(static_cast<const char*>(from), size_of(output.type).bytes,
                static_cast<char*>(place));
  }
}

Program compile_program(const Graph& graph, std::span<const std::uint32_t> arguments,
                        const Toolchain& toolchain) {
  auto [program, lowered] = Lowering(graph, arguments, *toolchain.backend.compiler).run();
  if (lowered.node_count() > 0) {
    program.kernel = toolchain.cache->kernel(toolchain.backend, lowered, toolchain.options);
  }
  return std::move(program);
}

}  // namespace dagcut
