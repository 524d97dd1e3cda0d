// Prints the seconds that libonnx takes to parse a model and infer its shapes, once, as a command
// must. That includes registering its operators, which it does on first use.

#include <chrono>
#include <cstdio>

#include <onnx/common/file_utils.h>
#include <onnx/shape_inference/implementation.h>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: libonnx MODEL");
  const auto start = std::chrono::steady_clock::now();
  onnx::ModelProto model;
  onnx::LoadProtoFromPath(argv[1], model);
  onnx::shape_inference::InferShapes(model);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("{\"seconds\": %f}\n", time.count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
