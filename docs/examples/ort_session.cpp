// Runs a model with one float32 input of a fixed shape through the provider, on all ones.
// usage: ort_session LIBDAGCUT_ORT MODEL BACKEND

#include <algorithm>
#include <cstdio>
#include <exception>
#include <print>
#include <span>
#include <string_view>
#include <vector>

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  Ort::Env env;
  env.RegisterExecutionProviderLibrary("dagcut", argv[1]);
  auto devices = env.GetEpDevices();
  std::erase_if(devices, [](auto device) { return device.EpName() != std::string_view("dagcut"); });

  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, devices, Ort::KeyValuePairs({{"backend", argv[3]}}));
  Ort::Session session(env, argv[2], options);

  const auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  const Ort::AllocatorWithDefaultOptions allocator;
  auto input = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
  std::fill_n(input.GetTensorMutableData<float>(), input.GetTensorSizeInBytes() / sizeof(float), 1);

  Ort::IoBinding binding(session);
  binding.BindInput(session.GetInputNames().at(0).c_str(), input);
  binding.BindOutput(session.GetOutputNames().at(0).c_str(), allocator.GetInfo());
  session.Run({}, binding);
  const auto outputs = binding.GetOutputValues();
  std::println("{}", std::span(outputs[0].GetTensorData<float>(),
                               outputs[0].GetTensorSizeInBytes() / sizeof(float)));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
