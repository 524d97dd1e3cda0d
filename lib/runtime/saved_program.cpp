#include "runtime/saved_program.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include <fmt/format.h>

#include "dagcut/archive/binary.hpp"
#include "dagcut/archive/values.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

// A change to these lists needs a new version.
BOOST_DESCRIBE_STRUCT(Parameter, (), (position, type))
BOOST_DESCRIBE_STRUCT(Program::Output, (), (type, source, result))
BOOST_DESCRIBE_STRUCT(Program, (), (kernel_inputs, outputs))
BOOST_DESCRIBE_STRUCT(SavedProgram, (), (parameters, program))

namespace {

constexpr BinarySchema schema{.magic = "\211DAGRUN\r\n\x1a\n", .version = 1};

/// Whether `Program::run` stays inside its buffers.
bool is_sound(const SavedProgram& saved, bool has_kernel) {
  const auto size_at = [&](const Program::Source& source) -> std::optional<std::uint64_t> {
    if (const auto* weight = std::get_if<Tensor>(&source)) return weight->bytes().size();
    const std::uint32_t argument = std::get<std::uint32_t>(source);
    if (argument >= saved.parameters.size()) return std::nullopt;
    return size_of(saved.parameters[argument].type).bytes;
  };
  std::vector<std::uint64_t> results;
  const auto is_filled = [&](const Program::Output& output) {
    const ByteSize size = size_of(output.type);
    if (output.source) return size.exact && size_at(*output.source) == size.bytes;
    if (output.result == results.size()) results.push_back(size.bytes);
    return size.exact && has_kernel && output.result < results.size() &&
           results[output.result] == size.bytes;
  };
  return std::ranges::all_of(saved.parameters,
                             [](const Parameter& one) { return size_of(one.type).exact; }) &&
         std::ranges::all_of(saved.program.kernel_inputs,
                             [&](const auto& source) { return size_at(source).has_value(); }) &&
         std::ranges::all_of(saved.program.outputs, is_filled);
}

}  // namespace

std::string save_program(const SavedProgram& saved, const Backend& backend) {
  const auto& kernel = saved.program.kernel;
  const std::optional<std::string> code = kernel ? kernel->save() : std::nullopt;
  if (kernel && !code) throw Error("it cannot save its kernels");
  std::string bytes;
  write_sealed(
      schema, [&](std::string_view block) { bytes += block; }, {},
      [&](BinaryWriter& writer) {
        writer.write(std::tuple(backend.name, backend.compiler->version()));
        writer.write(saved);
        writer.write(code);
      });
  return bytes;
}

SavedProgram load_program(std::string_view bytes, const Backend& backend) {
  BinaryReader reader = open_sealed(schema, bytes);
  const auto [name, version] = reader.read<std::tuple<std::string, std::string>>();
  const std::string current = backend.compiler->version();
  if (name != backend.name || version != current) {
    throw Error(fmt::format("its version is {}, but the subgraph was compiled by {}, version {}",
                            in_quotes(current), in_quotes(name), in_quotes(version)),
                "compile the model again");
  }
  auto saved = reader.read<SavedProgram>();
  const auto code = reader.read<std::optional<std::string>>();
  reader.finish();
  if (!is_sound(saved, code.has_value())) throw Error("the compiled subgraph is damaged");
  if (code) saved.program.kernel = backend.compiler->load(*code);
  return saved;
}

}  // namespace dagcut
