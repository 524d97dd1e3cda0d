#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagcut/support/error.hpp"

namespace dagcut {
struct CheckOptions;
struct Choice;
}  // namespace dagcut

namespace dagcut::tool {

/// The command line is wrong, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;

/// The command line as it was typed. Each subcommand fills in the part that it takes.
struct Arguments {
  std::string model;
  Text output;
  Text plan;
  Text split;
  Text report;
  Text node;
  Texts apart;
  bool json = false;

  Text format;
  Text output_format;
  Text types;
  Text column;

  Texts ops;
  Texts except_ops;
  Texts backends;
  Text grouping;
  Texts options;
  bool compile = false;

  Texts dims;
  Texts shapes;
  bool fold_shapes = false;

  Text min_nodes;
  Text max_nodes;
  Text max_subgraphs;
  Text max_weight_bytes;
  Texts pinned;
  bool require_all = false;

  std::string backend;
  Text seed;
  Text graphs;
};

/// Throws UsageError for a malformed value, and Error for a backend that cannot be loaded.
[[nodiscard]] Choice choice_of(const Arguments& arguments);

/// Throws UsageError for a malformed value.
[[nodiscard]] CheckOptions check_options_of(const Arguments& arguments);

}  // namespace dagcut::tool
