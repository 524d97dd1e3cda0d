#include "ort/fused_node.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "dagcut/formats/onnx.hpp"
#include "dagcut/support/text.hpp"

#include "runtime/specialise.hpp"

namespace dagcut::ort {
namespace {

using Positions = std::map<std::string, std::size_t>;

Positions positions_of(const std::vector<Ort::ConstValueInfo>& values) {
  Positions positions;
  for (const auto& [i, name] : std::views::enumerate(names_of(values))) positions.emplace(name, i);
  return positions;
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  return {std::from_range, std::views::transform(names, &std::string::c_str)};
}

/// ONNX Runtime as the outer session has it, with this provider unless it has had its chance.
Ort::SessionOptions second_try_options(const Session& session, Ort::Env& env) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(session.settings.threads);
  options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  if (session.settings.second_try) return options;
  std::unordered_map<std::string, std::string> settings(std::from_range, session.options);
  settings[second_try_key] = "true";
  auto devices = env.GetEpDevices();
  std::erase_if(devices, [&](const auto& one) { return one.EpName() != session.provider_name; });
  options.AppendExecutionProvider_V2(env, devices, settings);
  return options;
}

}  // namespace

FusedNode::FusedNode(Session& session, Ort::ConstNode node, const Wired& subgraph,
                     std::optional<Graph> body)
    : OrtNodeComputeInfo{
          .ort_version_supported = ORT_API_VERSION,
          .CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*,
                            void** state) -> OrtStatus* {
            *state = nullptr;
            return nullptr;
          },
          .Compute =
              [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
                return status_of(
                    [&] { static_cast<FusedNode*>(self)->compute(Ort::KernelContext(context)); });
              },
          .ReleaseState = [](OrtNodeComputeInfo*, void*) {}},
      session_(&session),
      executable_(subgraph.executable),
      body_(std::move(body)) {
  const auto disagreement = [](const std::string& name) {
    return Error("the backend changed how " + in_quotes(name) + " crosses a subgraph's boundary",
                 "ONNX Runtime can only replace nodes whole, with their own inputs and outputs");
  };
  const Positions inputs = positions_of(node.GetInputs());
  for (const std::string& name : subgraph.inputs) {
    if (!inputs.contains(name)) throw disagreement(name);
    inputs_.push_back(inputs.at(name));
  }
  Positions outputs = positions_of(node.GetOutputs());
  for (const std::string& name : subgraph.outputs) {
    const auto wanted = outputs.extract(name);
    outputs_.push_back(wanted ? std::optional(wanted.mapped()) : std::nullopt);
  }
  if (!outputs.empty()) throw disagreement(outputs.begin()->first);
}

void FusedNode::compute(const Ort::KernelContext& context) {
  std::vector<std::vector<std::int64_t>> shapes(inputs_.size());
  std::vector<Buffer> inputs(inputs_.size());
  for (auto [position, shape, input] : std::views::zip(inputs_, shapes, inputs)) {
    const Ort::ConstValue value = context.GetInput(position);
    const auto info = value.GetTensorTypeAndShapeInfo();
    shape = info.GetShape();
    input = {static_cast<ElementType>(info.GetElementType()), shape, value.GetTensorRawData()};
  }
  std::vector<std::vector<char>> unwanted;
  const Executable::Allocate allocate = [&](std::size_t output, const Type& type) -> void* {
    const auto position = outputs_.at(output);
    if (!position) return unwanted.emplace_back(size_of(type).bytes).data();
    std::vector<std::int64_t> shape;
    for (const Dim& dim : type.shape.value()) shape.push_back(dim.size.value());
    auto value = context.GetOutput(*position, shape);
    if (static_cast<ElementType>(value.GetTensorTypeAndShapeInfo().GetElementType()) !=
        type.element) {
      throw Error("the subgraph gives " + to_string(type) + ", but the model states another type");
    }
    return value.GetTensorMutableRawData();
  };
  try {
    executable_.run(inputs, allocate);
  } catch (const BackendError&) {
    throw;
  } catch (const Error& error) {
    if (!body_) throw;
    run_second_try(inputs, allocate, error);
  }
  if (!session_->settings.second_try) session_->journal.counts(*session_->toolchain.cache);
}

void FusedNode::run_second_try(std::span<const Buffer> inputs, const Executable::Allocate& allocate,
                               const Error& cause) {
  std::string key;
  for (const Buffer& input : inputs) append_type(key, input);
  const auto retry = second_tries_.get(key, [&] { return make_second_try(inputs, cause); });

  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<Ort::Value> values;
  for (const Buffer& input : inputs) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a session only reads its inputs.
    values.push_back(Ort::Value::CreateTensor(
        memory, const_cast<void*>(input.data), size_of(type_of(input)).bytes, input.shape.data(),
        input.shape.size(), static_cast<ONNXTensorElementDataType>(input.element)));
  }
  const auto results =
      retry->session.Run(Ort::RunOptions{}, c_strings(retry->inputs).data(), values.data(),
                         values.size(), c_strings(retry->outputs).data(), retry->outputs.size());
  for (const auto& [i, result] : std::views::enumerate(results)) {
    const auto info = result.GetTensorTypeAndShapeInfo();
    const Type type =
        Type::tensor(static_cast<ElementType>(info.GetElementType()), info.GetShape());
    std::copy_n(static_cast<const char*>(result.GetTensorRawData()), result.GetTensorSizeInBytes(),
                static_cast<char*>(allocate(i, type)));
  }
}

/// With the shapes fixed, the provider in the new session can bisect. If there is nothing to
/// bisect, as when the inputs are wrong, ONNX Runtime runs the nodes or says why it cannot.
FusedNode::SecondTry FusedNode::make_second_try(std::span<const Buffer> inputs,
                                                const Error& cause) const {
  if (session_->settings.second_try) session_->record({.cause = cause.what()});
  const std::vector<Given> types(
      std::from_range,
      std::views::transform(inputs, [](const Buffer& one) { return type_of(one); }));
  const std::string model = write_onnx(with_arguments(body_.value(), types));
  Ort::Env env;  // The process has one, and this refers to it.
  Ort::Session session(env, model.data(), model.size(), second_try_options(*session_, env));
  auto input_names = session.GetInputNames();
  auto output_names = session.GetOutputNames();
  return {std::move(session), std::move(input_names), std::move(output_names)};
}

}  // namespace dagcut::ort
