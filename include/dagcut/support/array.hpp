#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <new>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace dagcut {

/// A 32-bit index with a type of its own, so that a node cannot be taken for a value.
template <class T>
concept Id = std::is_scoped_enum_v<T> && std::same_as<std::underlying_type_t<T>, std::uint32_t>;

/// The id that names nothing.
template <Id I>
inline constexpr I none{std::numeric_limits<std::uint32_t>::max()};

template <Id I>
[[nodiscard]] constexpr std::uint32_t index_of(I id) noexcept {
  return std::to_underlying(id);
}

template <Id I>
[[nodiscard]] constexpr I id_at(std::size_t index) noexcept {
  return I{static_cast<std::uint32_t>(index)};
}

/// `count` ids in a row.
template <Id I>
[[nodiscard]] constexpr auto ids(I first, std::size_t count) noexcept {
  return std::views::iota(index_of(first), static_cast<std::uint32_t>(index_of(first) + count)) |
         std::views::transform([](std::uint32_t index) { return I{index}; });
}

template <Id I>
[[nodiscard]] constexpr auto ids(std::size_t count) noexcept {
  return ids(I{}, count);
}

namespace detail {
[[nodiscard]] void* allocate_array(std::size_t bytes);
void free_array(void* memory, std::size_t bytes) noexcept;
}  // namespace detail

/// Puts large arrays on huge pages. A pass touches each array once or twice, so with small pages
/// it spends as long in page faults as in its own work.
template <class T>
struct ArrayAllocator {
  using value_type = T;

  ArrayAllocator() = default;
  template <class U>
  constexpr ArrayAllocator(const ArrayAllocator<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(detail::allocate_array(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    detail::free_array(memory, count * sizeof(T));
  }
  friend bool operator==(ArrayAllocator, ArrayAllocator) = default;
};

/// A vector whose size follows the graph's.
template <class T>
using Array = std::vector<T, ArrayAllocator<T>>;

/// An array with one entry for each id.
template <Id I, class T>
class IdMap : public Array<T> {
 public:
  using Array<T>::Array;

  [[nodiscard]] T& operator[](I id) noexcept { return this->data()[index_of(id)]; }
  [[nodiscard]] const T& operator[](I id) const noexcept { return this->data()[index_of(id)]; }
  [[nodiscard]] auto keys() const noexcept { return ids<I>(this->size()); }
  [[nodiscard]] bool has(I id) const noexcept { return index_of(id) < this->size(); }

  /// Appends an entry and returns its id.
  I add(T entry) {
    this->push_back(std::move(entry));
    return id_at<I>(this->size() - 1);
  }
};

/// One list for each id, all in one array (compressed sparse rows).
template <Id I, class T>
struct Lists {
  /// List `i` is `items[starts[i]]` up to `items[starts[i + 1]]`.
  Array<std::uint32_t> starts = Array<std::uint32_t>(1);
  Array<T> items;

  [[nodiscard]] std::size_t size() const noexcept { return starts.size() - 1; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] auto keys() const noexcept { return ids<I>(size()); }

  [[nodiscard]] std::span<const T> operator[](I id) const noexcept {
    return {items.data() + starts[index_of(id)], items.data() + starts[index_of(id) + 1]};
  }

  /// Ends a list with the items pushed since the last one ended.
  I close() {
    starts.push_back(static_cast<std::uint32_t>(items.size()));
    return id_at<I>(size() - 1);
  }

  I add(std::span<const T> list) {
    if (!list.empty()) items.insert(items.end(), list.begin(), list.end());
    return close();
  }

  friend bool operator==(const Lists&, const Lists&) = default;
};

/// Sorts items into `count` lists, keeping their order. `for_each` is called twice with a
/// function `(I list, T item)`, and must hand it the same pairs both times. Linear time.
template <Id I, class T, class ForEach>
[[nodiscard]] Lists<I, T> bucket(std::size_t count, const ForEach& for_each) {
  Lists<I, T> lists{.starts = Array<std::uint32_t>(count + 2), .items = {}};
  auto& starts = lists.starts;
  for_each([&](I list, const T& /*item*/) { ++starts[index_of(list) + 2]; });
  for (std::size_t i = 2; i < starts.size(); ++i) starts[i] += starts[i - 1];
  lists.items.resize(starts.back());
  for_each([&](I list, const T& item) { lists.items[starts[index_of(list) + 1]++] = item; });
  starts.pop_back();
  return lists;
}

/// For each of `count` values, the keys that map to it, ascending. Keys of `none` are left out.
template <Id Key, Id Value>
[[nodiscard]] Lists<Value, Key> invert(const IdMap<Key, Value>& map, std::size_t count) {
  return bucket<Value, Key>(count, [&](const auto& put) {
    for (const Key key : map.keys()) {
      if (map[key] != none<Value>) put(map[key], key);
    }
  });
}

}  // namespace dagcut
