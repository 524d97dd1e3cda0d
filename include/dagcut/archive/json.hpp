#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "dagcut/support/error.hpp"

// Parsed JSON, by simdjson, whose header is too heavy to include everywhere.

namespace dagcut {

class JsonWriter;
template <class Item>
class JsonRange;
struct JsonMember;

/// A value in a JsonDocument, which must outlive it. Asking for what it is not throws an Error
/// that names its place, such as `nodes[3].inputs: expected an array, but found null`.
class Json {
 public:
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, array, object };

  [[nodiscard]] Kind kind() const noexcept;
  [[nodiscard]] bool is(Kind wanted) const noexcept { return kind() == wanted; }

  [[nodiscard]] bool boolean() const;
  /// Integers are converted.
  [[nodiscard]] double real() const;
  /// Valid UTF-8.
  [[nodiscard]] std::string_view string() const;

  template <std::integral T = std::int64_t>
  [[nodiscard]] T integer() const {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_signed) {
      return static_cast<T>(signed_between(Limits::min(), Limits::max()));
    } else {
      return static_cast<T>(unsigned_up_to(Limits::max()));
    }
  }

  /// An integer that picks one of `count` things, each of which is a `noun`.
  [[nodiscard]] std::uint32_t index(std::size_t count, std::string_view noun) const;

  [[nodiscard]] JsonRange<Json> elements() const;
  [[nodiscard]] JsonRange<JsonMember> members() const;
  /// The number of elements of an array.
  [[nodiscard]] std::size_t size() const;

  /// Each scans the members of an object.
  [[nodiscard]] std::optional<Json> find(std::string_view key) const;
  [[nodiscard]] Json operator[](std::string_view key) const;
  /// Scans the elements of an array.
  [[nodiscard]] Json at(std::size_t position) const;

  void write_to(JsonWriter& writer) const;
  /// As compact text.
  [[nodiscard]] std::string dump() const;

  /// The way here from the root, such as `nodes[3].inputs`. It is searched for, so keep this for
  /// messages.
  [[nodiscard]] std::string place() const;
  [[nodiscard]] Error error(const std::string& cause, const std::string& help = {}) const;

 private:
  friend class JsonDocument;
  friend struct JsonAccess;
  template <class Item>
  friend class JsonRange;

  [[nodiscard]] std::int64_t signed_between(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::uint64_t unsigned_up_to(std::uint64_t most) const;

  /// The bytes of one of simdjson's elements or iterators.
  using Handle = std::array<std::uintptr_t, 2>;
  Handle handle_{};
};

struct JsonMember {
  std::string_view key;
  Json value;
};

/// The elements of an array or the members of an object, in the file's order.
template <class Item>
class JsonRange {
 public:
  class Iterator {
   public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    [[nodiscard]] Item operator*() const noexcept;
    Iterator& operator++() noexcept;
    Iterator operator++(int) noexcept {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    friend bool operator==(const Iterator& a, const Iterator& b) noexcept {
      return a.handle[0] == b.handle[0] && a.handle[1] == b.handle[1];
    }

    Json::Handle handle{};
  };

  JsonRange(Iterator first, Iterator last) noexcept : first_(first), last_(last) {}

  [[nodiscard]] Iterator begin() const noexcept { return first_; }
  [[nodiscard]] Iterator end() const noexcept { return last_; }
  [[nodiscard]] bool empty() const noexcept { return first_ == last_; }

 private:
  Iterator first_;
  Iterator last_;
};

template <>
Json JsonRange<Json>::Iterator::operator*() const noexcept;
template <>
auto JsonRange<Json>::Iterator::operator++() noexcept -> Iterator&;
template <>
JsonMember JsonRange<JsonMember>::Iterator::operator*() const noexcept;
template <>
auto JsonRange<JsonMember>::Iterator::operator++() noexcept -> Iterator&;

class JsonDocument {
 public:
  /// Skips a byte-order mark, and keeps no reference to `text`.
  /// Throws Error, with the line, if it is malformed or nested past `limits::archive_depth`.
  explicit JsonDocument(std::string_view text);
  JsonDocument(JsonDocument&&) noexcept;
  JsonDocument& operator=(JsonDocument&&) noexcept;
  ~JsonDocument();

  [[nodiscard]] Json root() const noexcept;
  /// Of the text, in bytes.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::size_t size_;
};

/// Whether `text` begins as a JSON object does.
[[nodiscard]] bool starts_json_object(std::string_view text) noexcept;

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

}  // namespace dagcut
