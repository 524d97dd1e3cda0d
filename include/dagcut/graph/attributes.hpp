#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "dagcut/graph/tensor.hpp"

namespace dagcut {

/// The order of the alternatives is stored in files: append only.
using AttributeValue =
    std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                 std::vector<double>, std::vector<std::string>, Tensor>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

/// Named, typed values in the order in which they were set: a node's attributes, a backend's
/// settings, or the caller's options. Look-up is a scan, as there are only a handful.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> entries) : entries_(entries) {}
  /// Takes the entries as they are. If a name repeats, the first one is found.
  explicit Attributes(std::vector<Attribute> entries) : entries_(std::move(entries)) {}

  /// Adds the attribute, or replaces its value in place.
  void set(std::string_view name, AttributeValue value);
  /// Returns whether it was there.
  bool remove(std::string_view name);

  [[nodiscard]] bool has(std::string_view name) const noexcept { return find(name) != nullptr; }
  /// Null if absent.
  [[nodiscard]] const AttributeValue* find(std::string_view name) const noexcept;

  /// Throws Error if the attribute is absent or has another type.
  template <class T>
  [[nodiscard]] const T& get(std::string_view name) const {
    if (const T* value = std::get_if<T>(find(name))) return *value;
    refuse(name, AttributeValue(std::in_place_type<T>));
  }

  /// Throws Error if the attribute has another type.
  template <class T>
  [[nodiscard]] T get_or(std::string_view name, T fallback) const {
    return has(name) ? get<T>(name) : std::move(fallback);
  }

  [[nodiscard]] auto begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] auto end() const noexcept { return entries_.end(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

  /// Same names, order and values. Doubles compare bit for bit.
  friend bool operator==(const Attributes& a, const Attributes& b);

 private:
  [[noreturn]] void refuse(std::string_view name, const AttributeValue& wanted) const;

  std::vector<Attribute> entries_;
};

/// As a user would type it: `true`, `3`, `0.5`, `"same"`, `[1, 1]`. A tensor shows its type.
[[nodiscard]] std::string to_string(const AttributeValue& value);

/// `true` and `false` are booleans, then come integers and floats; all else is a string.
[[nodiscard]] AttributeValue parse_attribute_value(std::string_view text);

}  // namespace dagcut
