#include "convert.hpp"

#include <cstdint>
#include <utility>
#include <variant>

namespace dagcut::python {
namespace {

nb::object value_of_one(const Tensor& tensor) { return array_of(tensor); }
nb::object value_of_one(const std::string& text) { return to_python(text); }
nb::object value_of_one(const auto& number) { return nb::cast(number); }

template <class Item>
nb::object value_of_one(const std::vector<Item>& items) {
  return list_of(items, [](const Item& item) { return value_of_one(item); });
}

nb::object size_or_symbol(const Dim& dim) {
  if (dim.size) return nb::int_(*dim.size);
  if (dim.symbol.empty()) return nb::none();
  return to_python(dim.symbol);
}

Dim dim_from(nb::handle dim) {
  if (nb::isinstance<nb::str>(dim)) return {.symbol = text_from(dim)};
  return {.size = optional_from(dim, number_from<std::int64_t>)};
}

}  // namespace

Held hold(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](const nb::object* held) {
            // Once the interpreter has gone, so has the object.
            if (const nb::gil_scoped_acquire gil; gil.is_valid()) delete held;
          }};
}

nb::object imported(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

bool is_true(nb::handle object) { return static_cast<bool>(nb::bool_(object)); }

nb::str to_python(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string text_from(nb::handle text) {
  const nb::handle str(reinterpret_cast<PyObject*>(&PyUnicode_Type));
  const nb::bytes encoded(str.attr("encode")(text, "utf-8", "surrogateescape"));
  return {encoded.c_str(), encoded.size()};
}

nb::object to_python(const Type& type) {
  return imported("dagcut._convert", "make_type")(
      std::to_underlying(type.kind), to_python(name_of(type.element)),
      type.shape ? nb::object(list_of(*type.shape, size_or_symbol)) : nb::none(),
      std::to_underlying(type.storage));
}

Type type_from(nb::handle type) {
  const nb::object fields = imported("dagcut._convert", "type_fields")(type);
  return {.kind = TypeKind{number_from<std::uint8_t>(fields[0])},
          .element = ElementType{number_from<std::uint8_t>(fields[1])},
          .shape = optional_from(fields[2],
                                 [](nb::handle shape) { return vector_from(shape, dim_from); }),
          .storage = Storage{number_from<std::uint8_t>(fields[3])}};
}

nb::object array_of(const Tensor& tensor) {
  const Type& type = tensor.type();
  if (!bit_width(type.element) || type.storage != Storage::dense || !type.has_static_shape()) {
    return nb::none();
  }
  const std::string_view bytes = tensor.bytes();
  return imported("dagcut._convert", "make_array")(to_python(type),
                                                   nb::bytes(bytes.data(), bytes.size()));
}

Tensor tensor_from(nb::handle array) {
  const nb::object fields = imported("dagcut._convert", "array_fields")(array);
  const nb::bytes bytes(fields[1]);
  return {type_from(fields[0]), std::string(bytes.c_str(), bytes.size())};
}

nb::object value_of(const AttributeValue& value) {
  return std::visit([](const auto& one) { return value_of_one(one); }, value);
}

nb::dict dict_of(const Attributes& attributes) {
  nb::dict converted;
  for (const auto& [name, value] : attributes) converted[to_python(name)] = value_of(value);
  return converted;
}

AttributeValue attribute_from(nb::handle value) {
  const nb::object plain = imported("dagcut._convert", "plain_attribute")(value);
  if (nb::isinstance<nb::bool_>(plain)) return is_true(plain);
  if (nb::isinstance<nb::int_>(plain)) return number_from<std::int64_t>(plain);
  if (nb::isinstance<nb::float_>(plain)) return number_from<double>(plain);
  if (nb::isinstance<nb::str>(plain)) return text_from(plain);
  if (!nb::isinstance<nb::list>(plain)) return tensor_from(plain);
  const nb::object first = nb::len(plain) > 0 ? nb::object(plain[0]) : nb::none();
  if (nb::isinstance<nb::str>(first)) return vector_from(plain, text_from);
  if (nb::isinstance<nb::float_>(first)) return vector_from(plain, number_from<double>);
  return vector_from(plain, number_from<std::int64_t>);
}

Attributes attributes_from(nb::handle mapping) {
  return Attributes(vector_from(mapping, [&](nb::handle name) {
    return Attribute{text_from(name), attribute_from(mapping[name])};
  }));
}

Limits limits_from(nb::handle limits) {
  const auto most = [&](const char* name) {
    return optional_from(limits.attr(name), number_from<std::size_t>);
  };
  Limits converted{.min_nodes = number_from<std::size_t>(limits.attr("min_nodes")),
                   .max_nodes = most("max_nodes"),
                   .max_weight_bytes = most("max_weight_bytes"),
                   .max_subgraphs = most("max_subgraphs"),
                   .equal_devices = is_true(limits.attr("equal_devices")),
                   .pinned = vector_from(limits.attr("pin"), text_from)};
  if (const nb::object test = limits.attr("boundary_type"); !test.is_none()) {
    converted.boundary_type = [test = hold(test)](const Type& type) {
      return in_python([&] { return is_true((*test)(to_python(type))); });
    };
  }
  return converted;
}

}  // namespace dagcut::python
