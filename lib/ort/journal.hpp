#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/runtime/compile.hpp"

namespace dagcut {
class JsonWriter;
}

namespace dagcut::ort {

struct NodeRecord {
  std::string name{};
  std::string op{};
  /// Its first output, which every node has, unlike a name.
  std::string output{};
  double flops = 0;
  /// Why it is not offloaded.
  std::string reason{};
};

/// Appends what the provider does to a file, as one JSON object a line. Without a file it does
/// nothing. Safe to use from any thread.
class Journal {
 public:
  /// Throws Error if the file cannot be opened.
  explicit Journal(const std::optional<std::filesystem::path>& path);

  /// A later line for the same `graph` replaces this one.
  void host(std::string_view graph, std::span<const NodeRecord> nodes);
  void subgraph(std::span<const NodeRecord> nodes);
  void failure(const CompileFailure& failure);
  void error(const Error& error);
  /// Writes only if they have changed.
  void counts(const CompileCache& cache);

 private:
  void write(std::string_view event, const std::function<void(JsonWriter&)>& members);

  std::recursive_mutex mutex_;
  std::optional<std::ofstream> file_;
  std::uint64_t counted_ = 0;
};

}  // namespace dagcut::ort
