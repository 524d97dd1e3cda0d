#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace dagcut {

class Outputs;

/// What a compiler is told of one function: a subgraph, or one of TVM's kernels.
struct Metadata {
  std::string name{};
  /// Empty for a part that runs on the host, and for TVM's kernels.
  std::string backend{};
  /// Such as "float32[1,3]", or TVM's "handle" and "int32".
  std::vector<std::string> arg_types{};
  std::vector<std::string> result_types{};
  /// A fused node's attributes as "name=value", or a kernel's launch parameters.
  std::vector<std::string> tags{};
  /// The second name that TVM keeps for a kernel, mostly empty.
  std::string alias{};

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// Whether the name ends in .meta.json, .meta (binary) or .tvm_meta.json.
[[nodiscard]] bool is_metadata_file(const std::filesystem::path& path);

/// Both go by the name's ending, and throw Error, naming the file.
[[nodiscard]] std::vector<Metadata> read_metadata(const std::filesystem::path& path);
void write_metadata(std::span<const Metadata> records, const std::filesystem::path& path,
                    Outputs& outputs);

}  // namespace dagcut
