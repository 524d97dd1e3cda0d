#pragma once

#include <algorithm>
#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeindex>
#include <unordered_map>
#include <variant>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "dagcut/support/array.hpp"

// What the JSON and the binary archive have in common. Both store numbers, strings, ids, described
// enums and structs, and the standard containers of these. Other types specialise `Stored`.

namespace dagcut {

class InputFile;
struct ExternalData;

/// What an archive's user tells the types inside it.
struct ArchiveContext {
  /// Gives the place of a tensor that lies in a weights file: where it will be, when saving, and
  /// where it is, when loading. Without this, saving embeds the bytes and loading refuses.
  std::function<ExternalData(const ExternalData&)> locate{};
  /// The size of what is being loaded. The archive sets it.
  std::size_t input_bytes = 0;
  /// The file that is being loaded, if it is one. Its pages are let go as tensors are copied out.
  const InputFile* file = nullptr;
};

/// Specialise this to store a `T` in the form of another type:
///
///     using Form = ...;
///     static Form save(const T&, const ArchiveContext&);  // Or a view that is stored alike.
///     static T load(Form, const ArchiveContext&);         // Throws Error if the form is invalid.
///
/// If copies of a `T` share their contents, add `static const void* identity(const T&)`. It is
/// then an object: stored once, and shared again after loading.
template <class T>
struct Stored;

template <class T>
struct Stored<std::shared_ptr<T>> {
  using Form = std::remove_const_t<T>;

  static const void* identity(const std::shared_ptr<T>& object) { return object.get(); }
  static const Form& save(const std::shared_ptr<T>& object, const ArchiveContext& /*context*/) {
    return *object;
  }
  static std::shared_ptr<T> load(Form form, const ArchiveContext& /*context*/) {
    return std::make_shared<Form>(std::move(form));
  }
};

/// Bulk data, which JSON keeps apart in its table of tensors.
struct Blob {
  /// When saving.
  std::string_view borrowed{};
  /// After loading.
  std::string owned{};

  [[nodiscard]] std::string_view bytes() const noexcept { return owned.empty() ? borrowed : owned; }
};

/// Specialise this to name a variant's alternatives in JSON. Otherwise they are numbered.
template <class Variant>
inline constexpr std::array<std::string_view, 0> alternative_names{};

namespace archive {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Converted = requires { typename Stored<T>::Form; };
template <class T>
concept Object = requires(const T& handle) { Stored<T>::identity(handle); };
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;
template <class T>
concept Struct = boost::describe::has_describe_members<T>::value;
template <class T>
concept Enum = boost::describe::has_describe_enumerators<T>::value;
template <class T>
concept Tuple = is_a<T, std::tuple> || is_a<T, std::pair>;
template <class T>
concept Nullable =
    is_a<T, std::optional> || is_a<T, std::shared_ptr> || std::same_as<T, std::any> || Id<T>;
/// A set or a map.
template <class T>
concept Keyed = requires { typename T::key_type; };

/// What is read to fill a container: a map's pairs lose the `const` on their keys.
template <class Container>
struct ElementOf : std::type_identity<std::ranges::range_value_t<Container>> {};
template <class Map>
  requires requires { typename Map::mapped_type; }
struct ElementOf<Map>
    : std::type_identity<std::pair<typename Map::key_type, typename Map::mapped_type>> {};

template <Struct T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_any_access |
                                                        boost::describe::mod_inherited>;

/// Calls `visit(name, field)` for each described field.
template <class T, class Visit>
void for_each_field(T& record, const Visit& visit) {
  boost::mp11::mp_for_each<Fields<std::remove_const_t<T>>>(
      [&](auto field) { visit(field.name, record.*field.pointer); });
}

template <Enum T>
inline constexpr auto enumerators =
    []<template <class...> class List, class... Each>(List<Each...>) {
      return std::array{std::pair<T, std::string_view>(Each::value, Each::name)...};
    }(boost::describe::describe_enumerators<T>{});

/// The elements of a container, those of a hashed one sorted, so that equal contents give equal
/// bytes.
template <class Range>
decltype(auto) in_order(const Range& range) {
  if constexpr (requires { typename Range::hasher; }) {
    std::vector<typename ElementOf<Range>::type> sorted(range.begin(), range.end());
    std::ranges::sort(sorted, {}, [](const auto& element) -> const typename Range::key_type& {
      if constexpr (requires { typename Range::mapped_type; }) {
        return element.first;
      } else {
        return element;
      }
    });
    return sorted;
  } else {
    return (range);
  }
}

/// Appends to a sequence, or inserts into a set or a map. False if the key was there already.
template <class Container, class Element>
[[nodiscard]] bool add_to(Container& container, Element&& element) {
  const std::size_t before = container.size();
  if constexpr (Keyed<Container>) {
    container.insert(container.end(), std::forward<Element>(element));
  } else {
    container.push_back(std::forward<Element>(element));
  }
  return container.size() > before;
}

/// The objects of one archive, numbered so that each comes after all that it refers to.
/// Chains of references are held to `limits::archive_depth`, as freeing one recurses.
class ObjectTable {
 public:
  /// Brackets the saving or loading of one object. `end` gives its number.
  void begin();
  std::uint32_t end(std::any handle);

  /// Gives the object's number, after calling `save` if this is its first use.
  /// Throws Error on a cycle.
  std::uint32_t number(const std::any& handle, const void* identity,
                       const std::function<void()>& save);

  /// Throws Error unless that object is complete and of `type`, which may be `std::any`.
  [[nodiscard]] const std::any& refer_to(std::uint32_t number, const std::type_info& type);

  [[nodiscard]] std::size_t size() const noexcept { return objects_.size(); }

 private:
  struct Entry {
    /// Also keeps the address from being reused while saving.
    std::any handle;
    std::size_t height = 0;
  };

  using Key = std::pair<const void*, std::type_index>;
  struct ByAddress {
    std::size_t operator()(const Key& key) const noexcept {
      return std::hash<const void*>{}(key.first);
    }
  };

  std::vector<Entry> objects_;
  /// The height so far of each object that has begun and not ended.
  std::vector<std::size_t> open_;
  std::unordered_map<Key, std::optional<std::uint32_t>, ByAddress> numbers_;
};

/// Throws Error unless this release reads `found`.
void require_version(std::uint32_t found, std::uint32_t newest);

}  // namespace archive
}  // namespace dagcut
