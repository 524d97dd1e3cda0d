#include "analysis/effort.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace dagcut {
namespace {

/// How an operator's work follows from its shapes. Any other does one operation for each element
/// of its largest value, reads all its inputs and writes all its outputs.
enum class Form : std::uint8_t {
  free,       ///< It looks at shapes only, or gives its input under another.
  picks,      ///< It reads only what it writes.
  filters,    ///< Each result takes one row of input 1.
  scatters,   ///< Each element of input 0 takes one row of input 1.
  product,    ///< Each result takes one row of input 0.
  gemm,       ///< The same, but input 0 may be transposed.
  recurrent,  ///< Each step of each sequence takes inputs 1 and 2.
  window,     ///< Each result takes `kernel_shape`.
  elementwise,
};

Form form_of(std::string_view op) {
  using enum Form;
  static const std::unordered_map<std::string_view, Form> forms{
      {"Shape", free},
      {"Size", free},
      {"Reshape", free},
      {"Flatten", free},
      {"Squeeze", free},
      {"Unsqueeze", free},
      {"Identity", free},
      {"Dropout", free},
      {"Gather", picks},
      {"GatherND", picks},
      {"GatherElements", picks},
      {"Slice", picks},
      {"Embedding", picks},
      {"Conv", filters},
      {"ConvInteger", filters},
      {"Convolution", filters},
      {"FullyConnected", filters},
      {"ConvTranspose", scatters},
      {"Deconvolution", scatters},
      {"MatMul", product},
      {"MatMulInteger", product},
      {"QLinearMatMul", product},
      {"MatMulNBits", product},
      {"Gemm", gemm},
      {"RNN", recurrent},
      {"GRU", recurrent},
      {"LSTM", recurrent},
      {"MaxPool", window},
      {"AveragePool", window},
      {"LpPool", window},
  };
  const auto found = forms.find(op);
  return found == forms.end() ? elementwise : found->second;
}

double extent(const Dim& dim) {
  return static_cast<double>(std::max<std::int64_t>(dim.size.value_or(1), 0));
}

/// The product of the dimensions from `first` up to the last `omit`. Like sizes, it stops at 2^48.
double elements(ValueView value, std::size_t first = 0, std::size_t omit = 0) {
  const auto& shape = value.type().shape;
  double count = 1;
  for (std::size_t i = first; shape && i + omit < shape->size(); ++i) {
    count = std::min(count * extent((*shape)[i]), 0x1p48);
  }
  return count;
}

double per(double amount, double parts) { return parts == 0 ? 0 : amount / parts; }

double window_size(NodeView node) {
  double size = 1;
  if (const auto* kernel = std::get_if<std::vector<std::int64_t>>(node.attribute("kernel_shape"))) {
    for (const std::int64_t side : *kernel) size = std::min(size * extent({side}), 0x1p48);
  }
  return size;
}

double flops_of(NodeView node, Form form) {
  const ValueView data = node.input(0);
  const double results = elements(node.output());
  switch (form) {
    case Form::filters:
      return 2 * results * elements(node.input(1), 1);
    case Form::scatters:
      return 2 * elements(data) * elements(node.input(1), 1);
    case Form::product:
      return 2 * results * per(elements(data), elements(data, 0, 1));
    case Form::gemm:
      return 2 * elements(data) * elements(node.output(), 1);
    case Form::recurrent:
      return 2 * elements(data, 0, 1) * (elements(node.input(1)) + elements(node.input(2)));
    case Form::window:
      return results * window_size(node);
    case Form::elementwise:
      return std::max(results, elements(data));
    default:
      return 0;
  }
}

}  // namespace

Effort effort_of(NodeView node) {
  const Form form = form_of(node.op().name);
  if (form == Form::free || node.traits().projection) return {};
  Effort effort{.flops = flops_of(node, form)};
  const auto touch = [&](ValueView value) {
    if (value.is_omitted()) return;
    const ByteSize size = size_of(value.type());
    effort.bytes += static_cast<double>(size.bytes);
    if (!size.exact && !effort.guessed) effort.guessed = value;
  };
  if (form == Form::picks) {
    touch(node.output());
  } else {
    std::ranges::for_each(node.inputs(), touch);
  }
  std::ranges::for_each(node.outputs(), touch);
  return effort;
}

}  // namespace dagcut
