#pragma once

#include <algorithm>
#include <any>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <typeindex>
#include <utility>
#include <vector>

#include "dagcut/archive/json.hpp"
#include "dagcut/archive/json_writer.hpp"
#include "dagcut/archive/stored.hpp"

// JSON text for objects that refer to one another. docs/archive.md gives the layout.

namespace dagcut {

class ObjectWriter;
class ObjectReader;

/// The types that may be objects, by name. To store types of its own, a backend adds them to a
/// copy of dagcut's. A field of type `std::any` may then hold any of them.
class TypeRegistry {
 public:
  struct Entry {
    std::string name;
    std::type_index type;
    const void* (*identity)(const std::any&);
    void (*save)(ObjectWriter&, const std::any&);
    std::any (*load)(ObjectReader&, Json);
  };

  /// `Handle` is a `std::shared_ptr`, or another type that shares its contents, such as Tensor.
  /// Throws Error if the name or the type is taken.
  template <archive::Object Handle>
  TypeRegistry& add(std::string_view name);

  /// Both throw Error if there is none.
  [[nodiscard]] const Entry& operator[](Json name) const;
  [[nodiscard]] const Entry& operator[](std::type_index type) const;

 private:
  TypeRegistry& add(Entry entry);

  std::vector<Entry> entries_;
};

/// One kind of file that holds an object graph.
struct ObjectSchema {
  /// What the file's key "dagcut" says, such as "plan".
  std::string kind{};
  /// The version that is written. Later ones are refused.
  std::uint32_t version = 1;
  TypeRegistry types{};
};

/// Throws Error on a cycle, or on an object whose type is not registered.
[[nodiscard]] std::string save_objects(const std::any& root, const ObjectSchema& schema,
                                       const ArchiveContext& context = {});

/// Gives the root, which is of type `root_type`. Throws Error, naming the place.
[[nodiscard]] std::any load_objects(const JsonDocument& document, std::type_index root_type,
                                    const ObjectSchema& schema, ArchiveContext context = {});

template <archive::Object Handle>
[[nodiscard]] Handle load_objects(const JsonDocument& document, const ObjectSchema& schema,
                                  ArchiveContext context = {}) {
  return std::any_cast<Handle>(load_objects(document, typeid(Handle), schema, std::move(context)));
}

/// Each of dagcut's JSON files starts with its kind and its version.
JsonWriter& begin_versioned(JsonWriter& json, std::string_view kind, std::uint32_t version);
/// Throws Error unless `root` is of that kind, and of that version or an earlier one.
void require_versioned(Json root, std::string_view kind, std::uint32_t version);

class ObjectWriter {
 public:
  ObjectWriter(const TypeRegistry& types, const ArchiveContext& context)
      : types_(&types), context_(&context) {}

  template <class T>
  void write(const T& value) {
    using namespace archive;
    if constexpr (Object<T> || std::same_as<T, std::any>) {
      json_.value(number(value));
    } else if constexpr (Converted<T>) {
      write_form(value);
    } else if constexpr (Text<T>) {
      write_text(value);
    } else if constexpr (std::same_as<T, Blob>) {
      write_blob(value);
    } else if constexpr (std::floating_point<T>) {
      write_real(value);
    } else if constexpr (std::integral<T>) {
      write_integer(value);
    } else if constexpr (Enum<T>) {
      const auto* named = std::ranges::find(enumerators<T>, value, [](auto e) { return e.first; });
      if (named == enumerators<T>.end()) throw Error("an enum holds a value that has no name");
      json_.value(named->second);
    } else if constexpr (Id<T>) {
      json_.value(value == none<T> ? std::nullopt : std::optional(index_of(value)));
    } else {
      write_compound(value);
    }
  }

  template <class T>
  void write_form(const T& value) {
    write(Stored<T>::save(value, *context_));
  }

  [[nodiscard]] std::string finish(const std::any& root, const ObjectSchema& schema) &&;

 private:
  using Style = JsonWriter::Style;

  /// Lists of what is short stay on one line.
  template <class T>
  static constexpr bool is_short() {
    if constexpr (archive::Converted<T>) {
      return archive::Object<T> || is_short<typename Stored<T>::Form>();
    } else {
      return std::is_scalar_v<T> || archive::Text<T>;
    }
  }

  template <class T>
  void write_compound(const T& value) {
    using namespace archive;
    if constexpr (Struct<T>) {
      json_.begin_object(boost::mp11::mp_size<Fields<T>>::value > 2 ? Style::lines
                                                                    : Style::one_line);
      for_each_field(value, [&](std::string_view name, const auto& field) {
        json_.key(name);
        write(field);
      });
      json_.end_object();
    } else if constexpr (is_a<T, std::reference_wrapper>) {
      write(value.get());
    } else if constexpr (is_a<T, std::optional>) {
      write_optional(value);
    } else if constexpr (is_a<T, std::variant>) {
      json_.begin_object(Style::one_line);
      json_.key(alternative_names<T>.empty() ? std::to_string(value.index())
                                             : std::string(alternative_names<T>.at(value.index())));
      std::visit([&](const auto& held) { write(held); }, value);
      json_.end_object();
    } else if constexpr (Tuple<T>) {
      json_.begin_array(Style::one_line);
      std::apply([&](const auto&... parts) { (write(parts), ...); }, value);
      json_.end_array();
    } else {
      using Element = std::ranges::range_value_t<T>;
      json_.begin_array(is_short<Element>() ? Style::one_line : Style::lines);
      for (const auto& element : in_order(value)) write(element);
      json_.end_array();
    }
  }

  template <Id I, class T>
  void write_compound(const Lists<I, T>& lists) {
    json_.begin_array(Style::lines);
    for (const I id : lists.keys()) {
      write(std::conditional_t<std::same_as<T, char>, std::string_view, std::span<const T>>(
          lists[id]));
    }
    json_.end_array();
  }

  /// What could be null itself is put in an array, to tell it from nothing.
  template <class T>
  void write_optional(const std::optional<T>& maybe) {
    if (!maybe) {
      json_.null();
    } else if constexpr (archive::Nullable<T>) {
      write(std::tie(*maybe));
    } else {
      write(*maybe);
    }
  }

  /// Tools that hold numbers as doubles would round the large ones, so those become strings.
  template <std::integral T>
  void write_integer(T number) {
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    if constexpr (sizeof(T) == sizeof(exact)) {
      if (std::cmp_greater(number, exact) || std::cmp_less(number, -exact)) {
        json_.value(std::to_string(number));
        return;
      }
    }
    json_.value(number);
  }

  void write_text(std::string_view text);
  void write_blob(const Blob& blob);
  void write_real(double number);
  /// Nothing for a null pointer.
  std::optional<std::uint32_t> number(const std::any& handle);

  const TypeRegistry* types_;
  const ArchiveContext* context_;
  archive::ObjectTable table_;
  /// The object being written.
  JsonWriter json_;
  std::vector<JsonWriter> objects_;
  std::vector<std::string> tensors_;
};

class ObjectReader {
 public:
  ObjectReader(const TypeRegistry& types, const ArchiveContext& context)
      : types_(&types), context_(&context) {}

  template <class T>
  [[nodiscard]] T read(Json json) {
    using namespace archive;
    if constexpr (Object<T> || std::same_as<T, std::any>) {
      return read_reference<T>(json);
    } else if constexpr (Converted<T>) {
      return read_form<T>(json);
    } else if constexpr (std::same_as<T, std::string>) {
      return read_text(json);
    } else if constexpr (std::same_as<T, Blob>) {
      return read_blob(json);
    } else if constexpr (std::same_as<T, bool>) {
      return json.boolean();
    } else if constexpr (std::floating_point<T>) {
      return static_cast<T>(read_real(json));
    } else if constexpr (std::integral<T>) {
      return read_integer<T>(json);
    } else if constexpr (Enum<T>) {
      const auto names = enumerators<T> | std::views::values;
      return enumerators<T>[choose(json.string(), {names.begin(), names.end()}, json)].first;
    } else if constexpr (Id<T>) {
      return json.is(Json::Kind::null) ? none<T> : T{json.integer<std::uint32_t>()};
    } else {
      T value{};
      read_compound(json, value);
      return value;
    }
  }

  template <class T>
  [[nodiscard]] T read_form(Json json) {
    auto form = read<typename Stored<T>::Form>(json);
    try {
      return Stored<T>::load(std::move(form), *context_);
    } catch (const Error& error) {
      throw error.at(json.place());
    }
  }

  /// Loads every object of a document, and gives the root.
  [[nodiscard]] std::any load(Json document, std::type_index root_type);

 private:
  template <class T>
  void read_into(Json json, T& value) {
    value = read<T>(json);
  }

  template <class T>
  void read_compound(Json json, T& value) {
    using namespace archive;
    if constexpr (Struct<T>) {
      for_each_field(value,
                     [&](std::string_view key, auto& field) { read_into(json[key], field); });
    } else if constexpr (is_a<T, std::optional>) {
      if (json.is(Json::Kind::null)) return;
      using Held = T::value_type;
      value.emplace(read<Held>(Nullable<Held> ? json.at(0) : json));
    } else if constexpr (is_a<T, std::variant>) {
      const auto [index, held] = alternative(json, alternative_names<T>, std::variant_size_v<T>);
      boost::mp11::mp_with_index<std::variant_size_v<T>>(index, [&](auto i) {
        value.template emplace<i>(read<std::variant_alternative_t<i, T>>(held));
      });
    } else if constexpr (Tuple<T>) {
      require_size(json, std::tuple_size_v<T>);
      [[maybe_unused]] auto next = json.elements().begin();
      std::apply([&](auto&... parts) { (read_into(*next++, parts), ...); }, value);
    } else {
      for (const Json element : json.elements()) {
        if (!add_to(value, read<typename ElementOf<T>::type>(element))) {
          throw element.error("this key is there twice");
        }
      }
    }
  }

  template <Id I, class T>
  void read_compound(Json json, Lists<I, T>& lists) {
    for (const Json list : json.elements()) {
      lists.add(read<std::conditional_t<std::same_as<T, char>, std::string, std::vector<T>>>(list));
    }
  }

  template <class T>
  T read_reference(Json json) {
    if (archive::Nullable<T> && json.is(Json::Kind::null)) return T{};
    const auto number = json.integer<std::uint32_t>();
    try {
      const std::any& handle = table_.refer_to(number, typeid(T));
      if constexpr (std::same_as<T, std::any>) {
        return handle;
      } else {
        return std::any_cast<T>(handle);
      }
    } catch (const Error& error) {
      throw error.at(json.place());
    }
  }

  template <std::integral T>
  static T read_integer(Json json) {
    if (sizeof(T) == sizeof(std::int64_t) && json.is(Json::Kind::string)) {
      const std::string_view digits = json.string();
      T number{};
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
      if (error == std::errc{} && end == digits.end()) return number;
    }
    return json.integer<T>();
  }

  static std::string read_text(Json json);
  static double read_real(Json json);
  Blob read_blob(Json json);
  static void require_size(Json array, std::size_t size);
  static std::size_t choose(std::string_view name, const std::vector<std::string_view>& names,
                            Json place);
  static std::pair<std::size_t, Json> alternative(Json json,
                                                  std::span<const std::string_view> names,
                                                  std::size_t count);

  const TypeRegistry* types_;
  const ArchiveContext* context_;
  archive::ObjectTable table_;
  /// Each is taken by its one user, so that a small file cannot fill memory with copies.
  std::vector<std::optional<Json>> tensors_;
};

template <archive::Object Handle>
TypeRegistry& TypeRegistry::add(std::string_view name) {
  return add({
      .name = std::string(name),
      .type = typeid(Handle),
      .identity =
          [](const std::any& handle) {
            return Stored<Handle>::identity(std::any_cast<const Handle&>(handle));
          },
      .save =
          [](ObjectWriter& writer, const std::any& handle) {
            writer.write_form(std::any_cast<const Handle&>(handle));
          },
      .load = [](ObjectReader& reader,
                 Json json) { return std::any(reader.read_form<Handle>(json)); },
  });
}

}  // namespace dagcut
