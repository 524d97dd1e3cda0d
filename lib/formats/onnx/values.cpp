#include "formats/onnx/values.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "support/pages.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;
using onnx::TypeProto;

template <class T>
using Numbers = google::protobuf::RepeatedField<T>;

ElementType read_element(std::int32_t number) {
  const bool known = number > 0 && std::cmp_less(number, element_type_names().size());
  return known ? static_cast<ElementType>(number) : ElementType::unknown;
}

Type read_tensor_type(const auto& proto, Storage storage) {
  Type type{
      .kind = TypeKind::tensor, .element = read_element(proto.elem_type()), .storage = storage};
  if (!proto.has_shape()) return type;
  type.shape.emplace();
  for (const auto& dim : proto.shape().dim()) {
    // Some exporters write -1 for an unknown size.
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    type.shape->push_back(fixed ? Dim{.size = dim.dim_value()} : Dim{.symbol = dim.dim_param()});
  }
  return type;
}

Error bad_tensor(const TensorProto& proto, std::string_view fault) {
  return Error(fmt::format("tensor {} {}", in_quotes(proto.name()), fault),
               "export the model again, and check it with onnx.checker");
}

Type type_of(const TensorProto& proto, const Numbers<std::int64_t>& dims) {
  if (std::ranges::any_of(dims, [](std::int64_t size) { return size < 0; })) {
    throw bad_tensor(proto, "has a negative dimension");
  }
  return Type::tensor(read_element(proto.data_type()), {dims.begin(), dims.end()});
}

/// A tensor with no data at all passes, as in a model whose weights were stripped for sharing.
void check_size(const TensorProto& proto, const Type& type, std::uint64_t bytes) {
  const ByteSize needed = size_of(type);
  if (bytes != 0 && needed.exact && bytes != needed.bytes && !proto.has_segment()) {
    throw bad_tensor(proto, fmt::format("holds {}, but {} needs {}", counted(bytes, "byte"),
                                        to_string(type), with_commas(needed.bytes)));
  }
}

template <class T>
std::string_view bytes_of(const Numbers<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

template <class T>
void assign(Numbers<T>& numbers, std::string_view bytes) {
  numbers.resize(static_cast<int>(bytes.size() / sizeof(T)));
  std::ranges::copy(bytes.substr(0, numbers.size() * sizeof(T)),
                    reinterpret_cast<char*>(numbers.mutable_data()));
}

/// The elements in the integer fields, where each entry holds one, or one byte of packed ones.
std::string narrowed(const TensorProto& proto, const Type& type) {
  std::string bytes;
  const auto bits = bit_width(type.element);
  const auto append = [&](const auto& numbers) {
    for (const auto number : numbers) {
      bytes.append(reinterpret_cast<const char*>(&number),
                   std::clamp<std::size_t>(*bits / 8, 1, sizeof number));
    }
  };
  if (bits) {
    append(proto.int32_data());
    append(proto.int64_data());
    append(proto.uint64_data());
  }
  return bytes;
}

Tensor with_integers_in_payload(const TensorProto& proto, Type type) {
  std::string bytes = narrowed(proto, type);
  check_size(proto, type, bytes.size());
  return {std::move(type), std::move(bytes), pack(Payload::whole_tensor, proto)};
}

/// A stub in an integer field has a character in each entry.
template <class T>
std::string stub_in(const Numbers<T>& numbers) {
  return std::cmp_equal(numbers.size(), Stubs::stub_size)
             ? std::string(numbers.begin(), numbers.end())
             : std::string{};
}

void write_place(const ExternalData& place, const std::string& location, TensorProto& proto) {
  auto& entries = *proto.mutable_external_data();
  const auto add = [&](std::string_view key, const std::string& value) {
    entries.Add()->set_key(key);
    entries.rbegin()->set_value(value);
  };
  if (entries.empty()) {
    proto.set_data_location(TensorProto::EXTERNAL);
    add("location", location);
    add("offset", std::to_string(place.offset));
    if (place.length) add("length", std::to_string(*place.length));
  }
  for (auto& entry : entries) {
    if (entry.key() == "location") entry.set_value(location);
  }
}

}  // namespace

Type read_type(const TypeProto& proto) {
  switch (proto.value_case()) {
    case TypeProto::kTensorType:
      return read_tensor_type(proto.tensor_type(), Storage::dense);
    case TypeProto::kSparseTensorType:
      return read_tensor_type(proto.sparse_tensor_type(), Storage::coordinates);
    case TypeProto::kSequenceType:
      return {.kind = TypeKind::sequence};
    case TypeProto::kMapType:
      return {.kind = TypeKind::map};
    case TypeProto::kOptionalType:
      return {.kind = TypeKind::optional};
    case TypeProto::kOpaqueType:
      return {.kind = TypeKind::opaque};
    default:
      return {};
  }
}

onnx::TensorShapeProto write_shape(const Shape& shape) {
  onnx::TensorShapeProto proto;
  for (const Dim& dim : shape) {
    auto& written = *proto.add_dim();
    if (!dim.symbol.empty()) written.set_dim_param(dim.symbol);
    if (dim.size) written.set_dim_value(*dim.size);
  }
  return proto;
}

TypeProto write_type(const Type& type) {
  TypeProto proto;
  const auto fill = [&](auto& tensor) {
    tensor.set_elem_type(std::to_underlying(type.element));
    if (type.shape) *tensor.mutable_shape() = write_shape(*type.shape);
  };
  if (type.is_tensor() && type.storage == Storage::dense) fill(*proto.mutable_tensor_type());
  if (type.is_tensor() && type.storage != Storage::dense) fill(*proto.mutable_sparse_tensor_type());
  return proto;
}

std::optional<AttributeValue> read_plain_value(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT:
      return proto.i();
    case AttributeProto::FLOAT:
      return double{proto.f()};
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::INTS:
      return std::vector<std::int64_t>(std::from_range, proto.ints());
    case AttributeProto::FLOATS:
      return std::vector<double>(std::from_range, proto.floats());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(std::from_range, proto.strings());
    default:
      return std::nullopt;
  }
}

std::optional<Tensor> constant_value(const Attributes& attributes) {
  const auto integers = [](const std::vector<std::int64_t>& sizes, std::vector<std::int64_t> all) {
    return Tensor::of<std::int64_t>(Type::tensor(ElementType::int64, sizes), all);
  };
  const auto floats = [](const std::vector<std::int64_t>& sizes, const std::vector<double>& all) {
    return Tensor::of<float>(Type::tensor(ElementType::float32, sizes),
                             std::vector<float>(all.begin(), all.end()));
  };
  for (const auto& [name, value] : attributes) {
    if (name != "sparse_value" && !name.starts_with("value")) continue;
    if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
    if (const auto* one = std::get_if<std::int64_t>(&value)) return integers({}, {*one});
    if (const auto* one = std::get_if<double>(&value)) return floats({}, {*one});
    if (const auto* all = std::get_if<std::vector<std::int64_t>>(&value)) {
      return integers({std::ssize(*all)}, *all);
    }
    if (const auto* all = std::get_if<std::vector<double>>(&value)) {
      return floats({std::ssize(*all)}, *all);
    }
  }
  return std::nullopt;
}

ExternalData ValueReader::place_of(const TensorProto& proto, const Type& type) {
  ExternalData place{.folder = folder_};
  for (const auto& entry : proto.external_data()) {
    const auto number = [&] {
      const std::string_view text = entry.value();
      std::uint64_t parsed = 0;
      const auto [end, error] = std::from_chars(text.begin(), text.end(), parsed);
      if (error == std::errc{} && end == text.end()) return parsed;
      throw bad_tensor(proto, fmt::format("has the {} {}", entry.key(), in_quotes(text)));
    };
    if (entry.key() == "location") place.location = entry.value();
    if (entry.key() == "offset") place.offset = number();
    if (entry.key() == "length") place.length = number();
  }
  if (place.location.empty()) throw bad_tensor(proto, "is external, but names no file");
  if (!place.length && size_of(type).exact) place.length = size_of(type).bytes;
  check_size(proto, type, place.length.value_or(0));
  checker_.check(place);
  return place;
}

std::optional<Tensor> ValueReader::read_lifted_integers(const TensorProto& proto,
                                                        const Type& type) const {
  for (const auto& [kind, stub] :
       {std::pair(Payload::int32_tensor, stub_in(proto.int32_data())),
        std::pair(Payload::int64_tensor, stub_in(proto.int64_data())),
        std::pair(Payload::uint64_tensor, stub_in(proto.uint64_data()))}) {
    const Bulk* lifted = stubs_->find(stub);
    if (lifted == nullptr) continue;
    TensorProto rest = proto;
    rest.clear_int32_data();
    rest.clear_int64_data();
    rest.clear_uint64_data();
    if (lifted->varints) return Tensor(type, lifted->bytes, lifted->owner, pack(kind, rest));
    const auto varints = Varints::of(type.element);
    const bool fits = varints && (kind != Payload::int32_tensor || varints->width() <= 4);
    if (auto bytes = fits ? varints->decode(lifted->bytes, lifted->file) : std::nullopt) {
      check_size(proto, type, bytes->size());
      return Tensor(type, *std::move(bytes), pack(kind, rest));
    }
    // Its elements do not tell what the numbers were, so those must be kept too.
    if (!rest.ParseFromString(stubs_->splice(proto).joined())) throw damaged_model();
    return with_integers_in_payload(rest, type);
  }
  return std::nullopt;
}

Tensor ValueReader::read(const TensorProto& proto) {
  Type type = type_of(proto, proto.dims());
  const bool external = proto.data_location() == TensorProto::EXTERNAL;
  const std::array fields{std::pair(Payload::raw_tensor, std::string_view(proto.raw_data())),
                          std::pair(Payload::float_tensor, bytes_of(proto.float_data())),
                          std::pair(Payload::double_tensor, bytes_of(proto.double_data()))};
  const auto is_filled = [](const auto& field) { return !field.second.empty(); };
  std::optional<Tensor> integers = read_lifted_integers(proto, type);
  if (std::ranges::count_if(fields, is_filled) + (integers ? 1 : 0) > (external ? 0 : 1)) {
    throw bad_tensor(proto, "has its data in two places");
  }
  if (external) return {type, place_of(proto, type), pack(Payload::whole_tensor, proto)};

  if (integers) return *std::move(integers);

  const auto* field = std::ranges::find_if(fields, is_filled);
  if (field == fields.end()) return with_integers_in_payload(proto, std::move(type));
  const Bulk* lifted = stubs_->find(field->second);
  const std::string_view bytes = lifted != nullptr ? lifted->bytes : field->second;
  check_size(proto, type, bytes.size());
  TensorProto rest = proto;
  if (field->first == Payload::raw_tensor) rest.clear_raw_data();
  rest.clear_float_data();
  rest.clear_double_data();
  if (lifted != nullptr && lifted->owner) {
    return {std::move(type), bytes, lifted->owner, pack(field->first, rest)};
  }
  return {std::move(type), copy_and_release(lifted != nullptr ? lifted->file : nullptr, bytes),
          pack(field->first, rest)};
}

Tensor ValueReader::read(const onnx::SparseTensorProto& proto) {
  Type type = type_of(proto.values(), proto.dims());
  type.storage = Storage::coordinates;
  onnx::SparseTensorProto whole = proto;
  embed(whole);
  return {std::move(type), std::string{}, pack(Payload::sparse_tensor, whole)};
}

std::optional<AttributeValue> ValueReader::read(const AttributeProto& proto) {
  if (proto.has_t()) return read(proto.t());
  if (proto.has_sparse_tensor()) return read(proto.sparse_tensor());
  return read_plain_value(proto);
}

void ValueReader::embed(TensorProto& tensor) {
  if (tensor.data_location() != TensorProto::EXTERNAL) return;
  tensor.set_raw_data(read(tensor).bytes());
  tensor.clear_data_location();
  tensor.clear_external_data();
}

void ValueReader::embed(onnx::SparseTensorProto& tensor) {
  if (tensor.has_values()) embed(*tensor.mutable_values());
  if (tensor.has_indices()) embed(*tensor.mutable_indices());
}

void ValueReader::embed(AttributeProto& attribute) {
  if (attribute.has_t()) embed(*attribute.mutable_t());
  if (attribute.has_sparse_tensor()) embed(*attribute.mutable_sparse_tensor());
  for (auto& tensor : *attribute.mutable_tensors()) embed(tensor);
  for (auto& tensor : *attribute.mutable_sparse_tensors()) embed(tensor);
  for_each_body(attribute, [&](onnx::GraphProto& body) { embed(body); });
}

void ValueReader::embed(onnx::NodeProto& node) {
  for (auto& attribute : *node.mutable_attribute()) embed(attribute);
}

void ValueReader::embed(onnx::GraphProto& graph) {
  for (auto& tensor : *graph.mutable_initializer()) embed(tensor);
  for (auto& tensor : *graph.mutable_sparse_initializer()) embed(tensor);
  for (auto& node : *graph.mutable_node()) embed(node);
}

void ValueWriter::write(const Tensor& tensor, TensorProto& proto) const {
  const auto kind = tensor.payload().empty() ? Payload::raw_tensor : Payload{tensor.payload()[0]};
  if (!unpack(kind, tensor.payload(), proto)) {
    const Type& type = tensor.type();
    const ByteSize size = size_of(type);
    if (!size.exact || type.storage != Storage::dense ||
        (tensor.external() == nullptr && tensor.bytes().size() != size.bytes)) {
      throw Error(fmt::format("a new tensor of type {} is not dense data of that size",
                              printable(to_string(type))),
                  "fix the backend that made it");
    }
    proto.set_data_type(std::to_underlying(type.element));
    for (const Dim& dim : *type.shape) proto.add_dims(*dim.size);
  }
  if (const ExternalData* place = tensor.external()) {
    write_place(*place, locate ? locate(*place) : place->location, proto);
    return;
  }
  if (kind == Payload::whole_tensor) return;
  std::string_view data = tensor.bytes();
  std::string stub;
  const bool has_varints = kind == Payload::int32_tensor || kind == Payload::int64_tensor ||
                           kind == Payload::uint64_tensor;
  if (has_varints || (stubs != nullptr && data.size() >= Stubs::smallest)) {
    data = stub =
        stubs->add({.bytes = data,
                    .owner = std::make_shared<Tensor>(tensor),
                    .varints = has_varints ? Varints::of(tensor.type().element) : std::nullopt});
  }
  switch (kind) {
    case Payload::int32_tensor:
      proto.mutable_int32_data()->Assign(stub.begin(), stub.end());
      break;
    case Payload::int64_tensor:
      proto.mutable_int64_data()->Assign(stub.begin(), stub.end());
      break;
    case Payload::uint64_tensor:
      proto.mutable_uint64_data()->Assign(stub.begin(), stub.end());
      break;
    case Payload::float_tensor:
      assign(*proto.mutable_float_data(), data);
      break;
    case Payload::double_tensor:
      assign(*proto.mutable_double_data(), data);
      break;
    default:
      proto.set_raw_data(data);
  }
}

void ValueWriter::write(const AttributeValue& value, AttributeProto& proto) const {
  proto.clear_i();
  proto.clear_f();
  proto.clear_s();
  proto.clear_t();
  proto.clear_ints();
  proto.clear_floats();
  proto.clear_strings();
  proto.clear_sparse_tensor();
  const auto put = [&]<class T>(const T& held) {
    if constexpr (std::is_integral_v<T>) {
      proto.set_i(held);
      return AttributeProto::INT;
    } else if constexpr (std::is_same_v<T, double>) {
      proto.set_f(static_cast<float>(held));
      return AttributeProto::FLOAT;
    } else if constexpr (std::is_same_v<T, std::string>) {
      proto.set_s(held);
      return AttributeProto::STRING;
    } else if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
      for (const std::int64_t number : held) proto.add_ints(number);
      return AttributeProto::INTS;
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      for (const double number : held) proto.add_floats(static_cast<float>(number));
      return AttributeProto::FLOATS;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      for (const std::string& text : held) proto.add_strings(text);
      return AttributeProto::STRINGS;
    } else if (is_sparse(held)) {
      unpack(Payload::sparse_tensor, held.payload(), *proto.mutable_sparse_tensor());
      return AttributeProto::SPARSE_TENSOR;
    } else {
      write(held, *proto.mutable_t());
      return AttributeProto::TENSOR;
    }
  };
  proto.set_type(std::visit(put, value));
}

}  // namespace dagcut::onnx_io
