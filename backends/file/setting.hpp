#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "dagcut/support/error.hpp"

namespace dagcut::backend_file {

/// One value of a settings file, which knows where it stands. Each accessor throws an Error that
/// starts with the line, as in "line 3: ...", if the value is not what it asks for.
struct Setting {
  struct List {
    std::vector<Setting> items;
  };
  /// In the order of the file.
  struct Table {
    std::vector<Setting> entries;
  };
  /// No key takes a date or a time.
  struct Date {};

  std::variant<bool, std::int64_t, double, std::string, List, Table, Date> value{};
  /// Its own key, which a list's items lack, and all the keys that lead to it.
  std::string key{};
  std::string path{};
  std::uint32_t line = 1;

  template <class T>
  [[nodiscard]] bool is() const noexcept {
    return std::holds_alternative<T>(value);
  }

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(
      std::int64_t least = std::numeric_limits<std::int64_t>::min()) const;
  /// An integer, or a float that is not NaN.
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& string() const;
  /// The position among `names` of this string.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> names) const;

  /// A list's items. Any other value is a list of one.
  [[nodiscard]] std::span<const Setting> items() const noexcept;
  /// `read` applied to each item.
  template <class Read>
  [[nodiscard]] auto each(const Read& read) const {
    std::vector<std::remove_cvref_t<std::invoke_result_t<Read, const Setting&>>> results;
    for (const Setting& item : items()) results.push_back(std::invoke(read, item));
    return results;
  }

  /// A table's entries.
  [[nodiscard]] std::span<const Setting> entries() const;
  /// Refuses a table's first key that is not among `known`, with the nearest that is.
  void allow_only(std::initializer_list<std::string_view> known) const;
  /// A table's entry; null if absent.
  [[nodiscard]] const Setting* find(std::string_view name) const;
  /// A table's entry, which must be there.
  [[nodiscard]] const Setting& at(std::string_view name) const;
  /// A table's boolean entry; false if absent.
  [[nodiscard]] bool flag(std::string_view name) const;

  /// Throws "line N: 'path' `complaint`".
  [[noreturn]] void refuse(std::string_view complaint, const std::string& help = {}) const;
  /// Throws `error` with this line in front.
  [[noreturn]] void refuse(const Error& error) const;
  /// Throws "line N: 'path' must be `wanted`, but is ...".
  [[noreturn]] void refuse_type(std::string_view wanted, const std::string& help = {}) const;
};

/// The table that a TOML document is. Throws Error, naming the line.
[[nodiscard]] Setting parse_toml(std::string_view text);

}  // namespace dagcut::backend_file
