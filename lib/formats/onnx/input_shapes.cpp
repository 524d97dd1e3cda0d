#include "formats/onnx/input_shapes.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

#include "formats/onnx/values.hpp"

namespace dagcut::onnx_io {
namespace {

using Dimension = onnx::TensorShapeProto::Dimension;
/// The sizes given to each symbol.
using Sizes = std::map<std::string, std::set<std::int64_t>>;

/// Some exporters call every unknown size "?".
bool is_symbol(const Dimension& dim) { return !dim.dim_param().empty() && dim.dim_param() != "?"; }

void for_each_dimension(onnx::TypeProto& type, const std::function<void(Dimension&)>& visit) {
  const auto visit_tensor = [&](auto& tensor) {
    if (tensor.has_shape()) std::ranges::for_each(*tensor.mutable_shape()->mutable_dim(), visit);
  };
  if (type.has_tensor_type()) visit_tensor(*type.mutable_tensor_type());
  if (type.has_sparse_tensor_type()) visit_tensor(*type.mutable_sparse_tensor_type());
  if (type.sequence_type().has_elem_type()) {
    for_each_dimension(*type.mutable_sequence_type()->mutable_elem_type(), visit);
  }
  if (type.optional_type().has_elem_type()) {
    for_each_dimension(*type.mutable_optional_type()->mutable_elem_type(), visit);
  }
}

void for_each_symbol(Repeated<onnx::ValueInfoProto>& values,
                     const std::function<void(Dimension&)>& visit) {
  for (auto& value : values) {
    if (!value.has_type()) continue;
    for_each_dimension(*value.mutable_type(), [&](Dimension& dim) {
      if (is_symbol(dim)) visit(dim);
    });
  }
}

void reconcile_shape(onnx::TensorShapeProto& declared, const onnx::TensorShapeProto& inferred,
                     const SymbolSizes& sizes) {
  if (declared.dim_size() != inferred.dim_size()) {
    declared.clear_dim();
    while (declared.dim_size() < inferred.dim_size()) declared.add_dim();
  }
  for (auto [dim, known] : std::views::zip(*declared.mutable_dim(), inferred.dim())) {
    if (!known.has_dim_value()) continue;
    if (dim.has_dim_value() && dim.dim_value() != known.dim_value()) dim.clear_dim_value();
    const auto given = sizes.find(dim.dim_param());
    if (given != sizes.end() && given->second == known.dim_value())
      dim.set_dim_value(given->second);
  }
}

Error unknown_name(std::string_view what, const std::string& name,
                   const std::set<std::string>& known) {
  const auto nearest = nearest_name(name, known);
  return Error(fmt::format("the model has no {} named {}", what, in_quotes(name)),
               nearest ? "the nearest name is " + in_quotes(*nearest)
                       : "`dagcut info` lists its inputs, and --shape fixes one whole");
}

void fix_shape(onnx::ValueInfoProto& input, const std::vector<std::int64_t>& wanted,
               const Preparation& preparation, Sizes& sizes) {
  const Type type = read_type(input.type());
  const auto agrees = [&](const Dim& dim, std::int64_t size) {
    const auto given = preparation.dims.find(dim.symbol);
    return size >= 0 && dim.size.value_or(size) == size &&
           (given == preparation.dims.end() || given->second == size);
  };
  if (!input.type().has_tensor_type() ||
      !std::ranges::equal(type.shape.value_or(Shape(wanted.size())), wanted, agrees)) {
    throw Error(
        fmt::format("input {} is {}, so it cannot have the shape {}", in_quotes(input.name()),
                    printable(to_string(type)), fmt::join(wanted, "x")),
        "keep its rank, its fixed sizes and those given with --dim");
  }
  auto& shape = *input.mutable_type()->mutable_tensor_type()->mutable_shape();
  for (const auto [i, size] : std::views::enumerate(wanted)) {
    Dimension& dim =
        i < shape.dim_size() ? *shape.mutable_dim(static_cast<int>(i)) : *shape.add_dim();
    if (is_symbol(dim)) sizes[dim.dim_param()].insert(size);
    dim.set_dim_value(size);
  }
}

}  // namespace

SymbolSizes fix_input_shapes(onnx::ModelProto& model, const Preparation& preparation) {
  if (preparation.dims.empty() && preparation.shapes.empty()) return {};
  auto& inputs = *model.mutable_graph()->mutable_input();
  std::set<std::string> symbols;
  std::set<std::string> input_names;
  for_each_symbol(inputs, [&](const Dimension& dim) { symbols.insert(dim.dim_param()); });
  for (const auto& input : inputs) input_names.insert(input.name());

  Sizes sizes;
  for (const auto& [symbol, size] : preparation.dims) {
    if (!symbols.contains(symbol)) throw unknown_name("input dimension", symbol, symbols);
    if (size < 0) throw Error(fmt::format("dimension {} cannot be negative", in_quotes(symbol)));
    sizes[symbol].insert(size);
  }
  for (const auto& [name, shape] : preparation.shapes) {
    if (!input_names.contains(name)) throw unknown_name("input", name, input_names);
  }
  for (auto& input : inputs) {
    const auto shape = preparation.shapes.find(input.name());
    if (shape != preparation.shapes.end()) fix_shape(input, shape->second, preparation, sizes);
  }

  // A symbol that two shapes gave different sizes did not mean one size.
  SymbolSizes fixed;
  for (const auto& [symbol, given] : sizes) {
    if (given.size() == 1) fixed.emplace(symbol, *given.begin());
  }
  for_each_symbol(inputs, [&](Dimension& dim) {
    const auto given = fixed.find(dim.dim_param());
    if (given != fixed.end()) dim.set_dim_value(given->second);
  });
  return fixed;
}

void reconcile(onnx::TypeProto& declared, const onnx::TypeProto& inferred,
               const SymbolSizes& sizes) {
  if (declared.tensor_type().has_shape() && inferred.tensor_type().has_shape()) {
    reconcile_shape(*declared.mutable_tensor_type()->mutable_shape(),
                    inferred.tensor_type().shape(), sizes);
  } else if (declared.sequence_type().has_elem_type()) {
    reconcile(*declared.mutable_sequence_type()->mutable_elem_type(),
              inferred.sequence_type().elem_type(), sizes);
  } else if (declared.optional_type().has_elem_type()) {
    reconcile(*declared.mutable_optional_type()->mutable_elem_type(),
              inferred.optional_type().elem_type(), sizes);
  }
}

onnx::TypeProto without_sizes(onnx::TypeProto type) {
  for_each_dimension(type, [](Dimension& dim) { dim.clear_value(); });
  return type;
}

}  // namespace dagcut::onnx_io
