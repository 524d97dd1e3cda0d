#include "dagcut/runtime/executable.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "partition/blame.hpp"
#include "runtime/recent.hpp"
#include "runtime/saved_program.hpp"
#include "runtime/specialise.hpp"

namespace dagcut {
namespace {

auto on_behalf_of(const Backend& backend, const auto& work) {
  return blaming([&] { return "backend " + in_quotes(backend.name); }, work);
}

bool fits(const Buffer& buffer, const Type& type) {
  const auto agrees = [](std::int64_t size, const Dim& dim) {
    return dim.size.value_or(size) == size;
  };
  return bit_width(buffer.element) &&
         (type.element == ElementType::unknown || type.element == buffer.element) &&
         std::ranges::none_of(buffer.shape, [](std::int64_t size) { return size < 0; }) &&
         (!type.shape || std::ranges::equal(buffer.shape, *type.shape, agrees));
}

std::string_view bytes_of(const Buffer& buffer) {
  return {static_cast<const char*>(buffer.data), size_of(type_of(buffer)).bytes};
}

}  // namespace

void require_compiler(const Backend& backend) {
  if (backend.compiler) return;
  throw Error(fmt::format("backend {} only partitions: it cannot run", in_quotes(backend.name)),
              "`dagcut backends` says which can");
}

struct Executable::State {
  /// Declared first, as the compiler must outlive its kernels.
  Toolchain toolchain;
  Graph subgraph{};
  std::vector<Parameter> parameters{};
  std::vector<std::size_t> positions{};
  /// For each parameter, whether the compiler needs its value.
  std::vector<bool> by_value{};
  /// Whether one program serves every run.
  bool fixed = true;
  /// Set if it was loaded, and so has no subgraph.
  std::shared_ptr<const Program> loaded{};
  Recent<Program> programs{kept_kernels};

  void add(const Parameter& parameter, bool needs_value) {
    parameters.push_back(parameter);
    positions.push_back(parameter.position);
    by_value.push_back(needs_value);
    fixed = fixed && !needs_value && size_of(parameter.type).exact;
  }

  void check(std::span<const Buffer> inputs) const {
    if (inputs.size() != parameters.size()) {
      throw Error(fmt::format("the subgraph takes {}, not {}", counted(parameters.size(), "input"),
                              inputs.size()));
    }
    for (const auto& [i, input] : std::views::enumerate(inputs)) {
      const Type& type = parameters[i].type;
      if (!fits(input, type)) {
        throw Error(fmt::format("input {} of the subgraph must be {}, not {}", i,
                                printable(to_string(type)), to_string(type_of(input))));
      }
      if (input.data == nullptr && !std::ranges::contains(input.shape, 0)) {
        throw Error(fmt::format("input {} of the subgraph has no data", i));
      }
    }
  }

  /// Only if `fixed`.
  [[nodiscard]] std::shared_ptr<const Program> only_program() {
    if (loaded) return loaded;
    return programs.get({}, [&] {
      return compile({std::from_range, std::views::transform(parameters, &Parameter::type)});
    });
  }

  [[nodiscard]] std::shared_ptr<const Program> program_for(std::span<const Buffer> inputs) {
    std::string key;
    for (const auto& [input, needs_value] : std::views::zip(inputs, by_value)) {
      append_type(key, input);
      if (needs_value) key += bytes_of(input);
    }
    return programs.get(key, [&] {
      std::vector<Given> arguments;
      for (const auto& [input, needs_value] : std::views::zip(inputs, by_value)) {
        arguments.push_back(needs_value
                                ? Given(Tensor(type_of(input), std::string(bytes_of(input))))
                                : Given(type_of(input)));
      }
      return compile(arguments);
    });
  }

  [[nodiscard]] Program compile(const std::vector<Given>& arguments) const try {
    std::vector<std::uint32_t> passed;
    for (const auto& [i, given] : std::views::enumerate(arguments)) {
      if (std::holds_alternative<Type>(given)) passed.push_back(i);
    }
    return on_behalf_of(toolchain.backend, [&] {
      const Graph graph =
          fix_shapes(with_arguments(subgraph, arguments), toolchain.backend.type_rules);
      return compile_program(graph, passed, toolchain);
    });
  } catch (const BackendError& error) {
    throw CompileError(error);
  }
};

Executable::Executable(const Graph& subgraph, const Toolchain& toolchain)
    : state_(std::make_shared<State>(toolchain, subgraph)) {
  const Backend& backend = toolchain.backend;
  require_compiler(backend);
  on_behalf_of(backend, [&] {
    for (const auto [position, input] : std::views::enumerate(subgraph.inputs())) {
      if (is_held(subgraph, input)) continue;
      state_->add({static_cast<std::size_t>(position), subgraph.type(input)},
                  backend.compiler->needs_contents(subgraph, input));
    }
  });
}

std::span<const std::size_t> Executable::arguments() const noexcept { return state_->positions; }

bool Executable::compile() const {
  if (state_->fixed) std::ignore = state_->only_program();
  return state_->fixed;
}

void Executable::run(std::span<const Buffer> inputs, const Allocate& allocate) const {
  state_->check(inputs);
  const auto program = state_->fixed ? state_->only_program() : state_->program_for(inputs);
  const auto outputs = program->allocate(allocate);
  on_behalf_of(state_->toolchain.backend, [&] { program->run(inputs, outputs); });
}

std::string Executable::save() const {
  if (!state_->fixed) {
    throw Error("a subgraph is compiled ahead of time only if the shapes of its inputs are fixed",
                "give every symbolic dimension of the model a size");
  }
  const SavedProgram saved{state_->parameters, *state_->only_program()};
  const Backend& backend = state_->toolchain.backend;
  return on_behalf_of(backend, [&] { return save_program(saved, backend); });
}

Executable Executable::load(std::string_view saved, const Backend& backend) {
  require_compiler(backend);
  auto state = std::make_shared<State>(Toolchain{.backend = backend, .cache = {}});
  auto [parameters, program] = on_behalf_of(backend, [&] { return load_program(saved, backend); });
  for (const Parameter& parameter : parameters) state->add(parameter, false);
  state->loaded = std::make_shared<const Program>(std::move(program));
  return Executable(std::move(state));
}

}  // namespace dagcut
