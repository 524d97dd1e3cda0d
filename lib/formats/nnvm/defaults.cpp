#include "formats/nnvm/defaults.hpp"

#include <array>
#include <cstdint>
#include <ranges>
#include <vector>

#include "formats/nnvm/nnvm.hpp"

namespace dagcut::nnvm {
namespace {

struct Row {
  std::string_view op;
  /// Each is "name=value", with the value as a file would spell it.
  std::string_view plain;
  /// These are repeated for each dimension of the kernel.
  std::string_view per_dimension{};
};

/// From the documentation of each operator. The settings that only tune speed are left out.
constexpr auto rows = std::to_array<Row>({
    {"BatchNorm",
     "eps=0.001 momentum=0.9 fix_gamma=True use_global_stats=False output_mean_var=False axis=1"},
    {"Concat", "dim=1"},
    {"Convolution", "num_group=1 no_bias=False", "stride=1 dilate=1 pad=0"},
    {"Deconvolution", "num_group=1 no_bias=True", "stride=1 dilate=1 pad=0"},
    {"Dropout", "p=0.5 mode=training"},
    {"Embedding", "dtype=float32 sparse_grad=False"},
    {"FullyConnected", "no_bias=False flatten=True"},
    {"InstanceNorm", "eps=0.001"},
    {"L2Normalization", "eps=1e-10 mode=instance"},
    {"LRN", "alpha=0.0001 beta=0.75 knorm=2.0"},
    {"LayerNorm", "axis=-1 eps=1e-05 output_mean_var=False"},
    {"LeakyReLU", "act_type=leaky slope=0.25 lower_bound=0.125 upper_bound=0.334"},
    {"Pooling", "pool_type=max global_pool=False pooling_convention=valid count_include_pad=True",
     "stride=1 pad=0"},
    {"SliceChannel", "axis=1 squeeze_axis=False"},
    {"SoftmaxActivation", "mode=instance"},
    {"SoftmaxOutput", "multi_output=False preserve_shape=False"},
    {"batch_dot", "transpose_a=False transpose_b=False"},
    {"dot", "transpose_a=False transpose_b=False"},
    {"log_softmax", "axis=-1 use_length=False"},
    {"softmax", "axis=-1 use_length=False"},
});

Attributes parsed(std::string_view list) {
  Attributes attributes;
  for (const auto piece : std::views::split(list, ' ')) {
    const std::string_view entry(piece);
    const std::size_t sign = entry.find('=');
    attributes.set(entry.substr(0, sign), parse_attribute(entry.substr(sign + 1)));
  }
  return attributes;
}

}  // namespace

std::size_t kernel_rank(const Attributes& attributes) {
  constexpr std::size_t highest = 3;
  const auto* kernel = std::get_if<std::vector<std::int64_t>>(attributes.find("kernel"));
  return kernel != nullptr && kernel->size() <= highest ? kernel->size() : 0;
}

Attributes defaults_of(std::string_view op, std::size_t kernel_rank) {
  for (const Row& row : rows) {
    if (row.op != op) continue;
    Attributes defaults = parsed(row.plain);
    if (kernel_rank == 0) return defaults;
    for (const auto& [name, value] : parsed(row.per_dimension)) {
      defaults.set(name, std::vector<std::int64_t>(kernel_rank, std::get<std::int64_t>(value)));
    }
    return defaults;
  }
  return {};
}

}  // namespace dagcut::nnvm
