#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "dagcut/partition/cost_model.hpp"

// Times for a backend that should offload only what pays. All are in seconds.

namespace dagcut {

using Times = std::map<std::string, double, std::less<>>;

/// How long nodes take on the host, or on a device. A node's time is the first of: what `time`
/// returns, its entry in `nodes`, its operator's in `operators`, and an estimate from its shapes.
struct Processor {
  /// The estimate is `overhead`, plus its arithmetic or its memory traffic, whichever is slower.
  double flops = 0;
  /// In bytes a second.
  double memory_rate = 0;
  double overhead = 0;

  Times operators{};
  Times nodes{};
  std::function<std::optional<double>(NodeView)> time{};
};

/// The defaults are round figures for a few CPU cores and a small accelerator on PCIe.
struct Costs {
  Processor host{.flops = 1e11, .memory_rate = 2e10};
  Processor device{.flops = 2e12, .memory_rate = 1e11};
  /// In bytes a second.
  double transfer_rate = 1e10;
  /// For each subgraph.
  double launch = 2e-5;
};

/// The caller's option that names an ONNX Runtime profile, whose times join `host.nodes`.
inline constexpr std::string_view profile_option = "profile";

/// For `Backend::costs`. Nodes that are computed from weights alone take no time. A node with
/// bodies takes as long as all of them run once, unless it is given a time.
///
/// Throws Error for a rate that is not positive, a time that is negative, or either not finite.
/// A run fails, naming the dimensions to fix, if an accepted node's price rests on an unknown size.
[[nodiscard]] std::shared_ptr<CostModel> cost_model(Costs costs = {});

/// What `cost_model` made `model` from; null for any other model.
[[nodiscard]] const Costs* costs_of(const CostModel* model) noexcept;

/// Each node's median time in a file that ONNX Runtime's profiler wrote, by name.
/// Throws Error, naming the file.
[[nodiscard]] Times read_ort_profile(const std::filesystem::path& path);

/// The flags that would give sizes to all the graph's inputs, such as "--dim batch=N".
[[nodiscard]] std::vector<std::string> flags_to_fix_sizes(const Graph& graph);

}  // namespace dagcut
