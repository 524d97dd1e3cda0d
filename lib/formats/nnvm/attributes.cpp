#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/error.hpp"

#include "formats/json_format.hpp"
#include "formats/nnvm/nnvm.hpp"

namespace dagcut::nnvm {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::optional<AttributeValue> parse_numbers(std::string_view list) {
  if (list.ends_with(',')) list.remove_suffix(1);
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  for (const auto piece : std::views::split(list, ',')) {
    std::string_view item = trimmed(std::string_view(piece));
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2's long integers.
    const AttributeValue number = parse_attribute_value(item);
    if (const auto* integer = std::get_if<std::int64_t>(&number)) {
      reals.push_back(static_cast<double>(integers.emplace_back(*integer)));
    } else if (const auto* real = std::get_if<double>(&number)) {
      reals.push_back(*real);
    } else {
      return std::nullopt;
    }
  }
  return integers.size() == reals.size() ? AttributeValue(integers) : AttributeValue(reals);
}

std::string spelled(bool flag) { return flag ? "True" : "False"; }
std::string spelled(std::int64_t number) { return fmt::to_string(number); }
std::string spelled(const std::string& text) { return text; }

std::string spelled(double number) {
  const std::string digits = fmt::to_string(number);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string spelled(const Tensor& /*tensor*/) {
  throw Error("this format cannot hold a tensor as an attribute", use_own_format);
}

template <class T>
std::string spelled(const std::vector<T>& list) {
  const auto items = list | std::views::transform([](const T& item) { return spelled(item); });
  return fmt::format("({}{})", fmt::join(items, ", "), list.size() == 1 ? "," : "");
}

}  // namespace

AttributeValue parse_attribute(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  if ((text.starts_with('(') && text.ends_with(')')) ||
      (text.starts_with('[') && text.ends_with(']'))) {
    return parse_numbers(trimmed(text.substr(1, text.size() - 2))).value_or(std::string(text));
  }
  return parse_attribute_value(text);
}

AttributeValue parse_attribute(std::string_view name, std::string_view text) {
  static constexpr auto flags = std::to_array<std::string_view>(
      {"bidirectional",   "count_include_pad",  "cudnn_off",   "exclude",          "fix_gamma",
       "flatten",         "global_pool",        "keepdims",    "multi_output",     "no_bias",
       "output_mean_var", "preserve_shape",     "reverse",     "sparse_grad",      "squeeze_axis",
       "state_outputs",   "transpose_a",        "transpose_b", "use_global_stats", "use_ignore",
       "use_length",      "use_sequence_length"});
  if ((text == "0" || text == "1") && std::ranges::contains(flags, name)) return text == "1";
  return parse_attribute(text);
}

std::string spell(const AttributeValue& value) {
  return std::visit([](const auto& held) { return spelled(held); }, value);
}

bool updates_statistics(std::string_view op, std::size_t position) {
  static constexpr auto norms =
      std::to_array<std::string_view>({"BatchNorm", "BatchNorm_v1", "CuDNNBatchNorm",
                                       "_contrib_BatchNormWithReLU", "_contrib_SyncBatchNorm"});
  return (position == 3 || position == 4) && std::ranges::contains(norms, op);
}

}  // namespace dagcut::nnvm
