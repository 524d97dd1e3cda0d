#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/graph/type_inference.hpp"

namespace dagcut {

class Outputs;

/// The changes to a model that only its format can make, ahead of partitioning. Plain data.
struct Preparation {
  /// Replace calls to the model's own functions with their nodes. Fused nodes stay.
  bool inline_functions = false;
  /// The functions whose calls stay whole, by name or as "domain.name".
  std::vector<std::string> kept_functions{};
  /// Sizes for the symbolic dimensions of the inputs.
  std::map<std::string, std::int64_t> dims{};
  /// Whole shapes for inputs, by name.
  std::map<std::string, std::vector<std::int64_t>> shapes{};
  /// Replace each value that shape inference can work out with a constant.
  bool fold_shapes = false;
  /// Single calls that stay whole, by the name of the node or of one of its outputs.
  std::vector<std::string> kept_calls{};

  friend bool operator==(const Preparation&, const Preparation&) = default;
};

struct ReadOptions {
  Preparation preparation{};
  /// A file of value types, for formats that hold none.
  std::optional<std::filesystem::path> types_file{};
  /// Rules for operators that the format does not know.
  std::vector<TypeRule> type_rules{};
  /// Told of what went wrong without stopping the job. The text is safe to print.
  std::function<void(std::string_view)> warn{};
  /// The name of the file's format. If empty, the file's name and contents decide.
  std::string format{};
  /// When functions are inlined, told the name of each that is called, whether it stays or not.
  std::function<void(std::string_view)> note_function{};
  /// Without this a graph may borrow its weights from the model's file, which must then not be
  /// overwritten in place while the graph lives.
  bool copy_weights = false;
  /// Told of each weights file that the model refers to.
  std::function<void(const std::filesystem::path&)> note_weights_file{};
};

/// One kind of model file. Its errors need not name the file: `read_graph` and `write_graph` do.
class Format {
 public:
  virtual ~Format() = default;

  /// What `Graph::format` gives for graphs of this format.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Whether a file that holds `contents` is meant to be of this format, damaged or not.
  [[nodiscard]] virtual bool recognises(const std::filesystem::path& path,
                                        std::string_view contents) const = 0;
  /// Whether this is the format in which to save `graph` under `path`.
  [[nodiscard]] virtual bool writes(const std::filesystem::path& path,
                                    const Graph& graph) const = 0;

  [[nodiscard]] virtual Graph read(const std::filesystem::path& path, std::string_view contents,
                                   const ReadOptions& options) const = 0;
  /// Creates `path`, and any file that must lie beside it, in `outputs`.
  virtual void write(const Graph& graph, const std::filesystem::path& path,
                     Outputs& outputs) const = 0;

  /// Applies `options` to a graph of this format that is already in memory. By default there is
  /// nothing to inline, and all else is refused.
  [[nodiscard]] virtual Graph prepare(const Graph& graph, const ReadOptions& options) const;

  /// The operators that the format itself defines, if it has such a list.
  [[nodiscard]] virtual std::vector<std::string> standard_operators() const { return {}; }
  /// The attributes that any version of `op` may have; nothing if the format does not define it.
  [[nodiscard]] virtual std::optional<std::vector<std::string>> standard_attributes(
      const Operator& /*op*/) const {
    return std::nullopt;
  }

  /// Whether it can save the graphs of other formats too.
  [[nodiscard]] virtual bool holds_any_graph() const { return false; }

  /// How the name of a file ends that holds a part of one of its graphs, as a model of its own.
  [[nodiscard]] virtual std::string_view part_ending() const { return ".dagcut.json"; }
  /// The payload of such a part of `whole`.
  [[nodiscard]] virtual std::string part_payload(const Graph& whole) const {
    return std::string(whole.payload());
  }
};

/// The formats in this build, in the order in which they are asked to recognise a file.
[[nodiscard]] std::span<const Format* const> formats();

/// Null if this build has none of that name.
[[nodiscard]] const Format* find_format(std::string_view name);

/// Whether the file's name ends in `ending`, which is in lower case, in any case.
[[nodiscard]] bool has_ending(const std::filesystem::path& path, std::string_view ending);

/// The backend that made a fused node.
[[nodiscard]] std::string_view backend_of(const Graph& graph, NodeId fused);

/// Reads a model of any format. Throws Error, naming the file.
[[nodiscard]] Graph read_graph(const std::filesystem::path& path, const ReadOptions& options = {});

/// Adds the model's files to `outputs`, in `format`, or else in the one that the name calls for.
/// Throws Error, naming the file.
void write_graph(const Graph& graph, const std::filesystem::path& path, Outputs& outputs,
                 std::string_view format = {});

/// Writes the model whole or not at all.
void write_graph(const Graph& graph, const std::filesystem::path& path);

}  // namespace dagcut
