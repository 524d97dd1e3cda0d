// Prints the seconds to read and to write a model: by protobuf for .onnx, else by dagcut.
// Each time is for a file in the page cache. Neither side waits for the disk, or frees its result.

#include <chrono>
#include <cstdio>
#include <filesystem>

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include "dagcut/formats/format.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/files.hpp"

namespace {

using namespace dagcut;

double seconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void time_dagcut(const std::filesystem::path& model, const std::filesystem::path& copy) {
  Graph graph;
  Outputs outputs;
  const double load = seconds([&] { graph = read_graph(model); });
  const double save = seconds([&] { write_graph(graph, copy, outputs); });
  fmt::println(R"({{"load": {}, "save": {}}})", load, save);
}

/// With an arena, which is protobuf at its fastest.
void time_protobuf(const std::filesystem::path& model, const std::filesystem::path& copy) {
  google::protobuf::Arena arena;
  auto* proto = google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  Outputs outputs;
  bool done = true;
  const double load = seconds([&] { done &= proto->ParseFromString(InputFile(model).contents()); });
  const double save =
      seconds([&] { done &= proto->SerializeToFileDescriptor(outputs.create(copy).descriptor()); });
  if (!done) throw Error("protobuf failed");
  fmt::println(R"({{"load": {}, "save": {}}})", load, save);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("usage: formats MODEL");
  const std::filesystem::path model = argv[1];
  const auto copy = model.parent_path() / ("copy-" + model.filename().string());
  model.extension() == ".onnx" ? time_protobuf(model, copy) : time_dagcut(model, copy);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
