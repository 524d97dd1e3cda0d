#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "dagcut/archive/stored.hpp"
#include "dagcut/support/error.hpp"

// A little-endian encoding with no field names. docs/archive.md gives the layout.

namespace dagcut {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie");

using ByteSink = std::function<void(std::string_view)>;

namespace archive {

/// Ids and counts in a row, which are stored in as few bytes each as the largest needs.
template <class T>
concept Packed = std::ranges::contiguous_range<T> &&
                 (Id<std::ranges::range_value_t<T>> ||
                  std::same_as<std::ranges::range_value_t<T>, std::uint32_t>);

/// Numbers in a row, which are copied in one piece.
template <class T>
concept Plain = std::ranges::contiguous_range<T> && !Packed<T> &&
                std::is_arithmetic_v<std::ranges::range_value_t<T>>;

/// What stands in the place of an object. Larger tags refer to earlier objects.
enum ObjectTag : std::uint32_t { null_object, new_object, first_reference };

}  // namespace archive

class BinaryWriter {
 public:
  /// The sink gets blocks of this size, and the rest from `finish`.
  static constexpr std::size_t block_size = std::size_t{1} << 16;

  explicit BinaryWriter(ByteSink sink, ArchiveContext context = {})
      : sink_(std::move(sink)), context_(std::move(context)) {}

  template <class T>
  void write(const T& value) {
    using namespace archive;
    if constexpr (Object<T>) {
      write_object(value);
    } else if constexpr (requires { Stored<T>::is_unshared(value); }) {
      // Its form is an object. One that nothing else can refer to need not be kept.
      const auto object = Stored<T>::save(value, context_);
      Stored<T>::is_unshared(value) ? write_unshared(object) : write_object(object);
    } else if constexpr (Converted<T>) {
      write(Stored<T>::save(value, context_));
    } else if constexpr (std::is_arithmetic_v<T> || Enum<T> || Id<T>) {
      write_scalar(value);
    } else if constexpr (std::same_as<T, Blob>) {
      write(value.bytes());
    } else if constexpr (std::is_empty_v<T>) {
      write(false);  // Every value takes a byte, so that the bytes left bound any length.
    } else if constexpr (Struct<T>) {
      for_each_field(value, [&](std::string_view /*name*/, const auto& field) { write(field); });
    } else if constexpr (is_a<T, std::reference_wrapper>) {
      write(value.get());
    } else if constexpr (is_a<T, std::optional>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (is_a<T, std::variant>) {
      write(static_cast<std::uint8_t>(value.index()));
      std::visit([&](const auto& held) { write(held); }, value);
    } else if constexpr (Tuple<T>) {
      std::apply([&](const auto&... parts) { (write(parts), ...); }, value);
    } else {
      write_range(value);
    }
  }

  /// With no length in front.
  void write_bytes(std::span<const std::byte> bytes);
  void finish();

 private:
  template <class T>
  void write_scalar(T value) {
    if (block_size - used_ > sizeof value) [[likely]] {
      std::memcpy(block_.data() + std::exchange(used_, used_ + sizeof value), &value, sizeof value);
    } else {
      write_bytes(std::as_bytes(std::span(&value, 1)));
    }
  }

  template <class T>
  void write_range(const T& range) {
    write(std::uint64_t{std::ranges::size(range)});
    if constexpr (archive::Packed<T>) {
      write_packed(std::as_bytes(std::span(range)));
    } else if constexpr (archive::Plain<T>) {
      write_bytes(std::as_bytes(std::span(range)));
    } else {
      for (const auto& element : archive::in_order(range)) write(element);
    }
  }

  template <Id I, class T>
  void write_range(const Lists<I, T>& lists) {
    write_lengths(lists.starts);
    write(lists.items);
  }

  template <class T>
  void write_object(const T& handle) {
    const void* identity = Stored<T>::identity(handle);
    if (identity == nullptr) return write(std::uint32_t{archive::null_object});
    const std::size_t known = table_.size();
    const std::uint32_t number = table_.number(handle, identity, [&] { write_contents(handle); });
    if (number < known) write(number + archive::first_reference);
  }

  template <class T>
  void write_unshared(const T& handle) {
    table_.begin();
    write_contents(handle);
    std::ignore = table_.refer_to(table_.end({}), typeid(std::any));
  }

  template <class T>
  void write_contents(const T& handle) {
    write(std::uint32_t{archive::new_object});
    write(Stored<T>::save(handle, context_));
  }

  void write_packed(std::span<const std::byte> words);
  void write_lengths(std::span<const std::uint32_t> starts);
  template <class Word>
  void pack(std::size_t count, const Word& word);

  ByteSink sink_;
  ArchiveContext context_;
  archive::ObjectTable table_;
  std::string block_ = std::string(block_size, '\0');
  std::size_t used_ = 0;
};

/// Checks each length against the bytes that are left before it allocates anything.
/// Its errors give the offset.
class BinaryReader {
 public:
  /// Keeps a view of `bytes`; what is read does not.
  explicit BinaryReader(std::string_view bytes, ArchiveContext context = {})
      : bytes_(bytes), context_(std::move(context)) {
    context_.input_bytes = bytes.size();
  }

  template <class T>
  [[nodiscard]] T read() {
    using namespace archive;
    if constexpr (Object<T>) {
      return read_object<T>();
    } else if constexpr (Converted<T>) {
      return read_form<T>();
    } else if constexpr (std::same_as<T, bool>) {
      return read_below(2, "a flag") != 0;
    } else if constexpr (std::is_arithmetic_v<T> || Enum<T> || Id<T>) {
      T value{};
      read_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
      if constexpr (Enum<T>) {
        if (!std::ranges::contains(enumerators<T> | std::views::keys, value)) refuse("an enum");
      }
      return value;
    } else if constexpr (std::same_as<T, std::string>) {
      return read_string();
    } else if constexpr (std::same_as<T, Blob>) {
      return {.owned = read_string()};
    } else {
      T value{};
      read_compound(value);
      return value;
    }
  }

  [[nodiscard]] std::string_view read_bytes(std::size_t count) {
    if (count > bytes_.size() - offset_) [[unlikely]] {
      throw located(Error("the data ends too early"));
    }
    return {bytes_.data() + std::exchange(offset_, offset_ + count), count};
  }

  /// Throws Error if any bytes are left.
  void finish() const;

 private:
  template <class T>
  void read_into(T& value) {
    value = read<T>();
  }

  template <class T>
  T read_form() {
    auto form = read<typename Stored<T>::Form>();
    try {
      return Stored<T>::load(std::move(form), context_);
    } catch (const Error& error) {
      throw located(error);
    }
  }

  template <class T>
  T read_object() {
    const auto tag = read<std::uint32_t>();
    if (archive::Nullable<T> && tag == archive::null_object) return T{};
    if (tag != archive::new_object) {
      return std::any_cast<T>(refer_to(tag - archive::first_reference, typeid(T)));
    }
    table_.begin();
    const std::uint32_t number = table_.end(read_form<T>());
    return std::any_cast<T>(refer_to(number, typeid(T)));
  }

  template <class T>
  void read_compound(T& value) {
    using namespace archive;
    if constexpr (std::is_empty_v<T>) {
      std::ignore = read_below(1, "a filler");
    } else if constexpr (Struct<T>) {
      for_each_field(value, [&](std::string_view /*name*/, auto& field) { read_into(field); });
    } else if constexpr (is_a<T, std::optional>) {
      if (read<bool>()) value.emplace(read<typename T::value_type>());
    } else if constexpr (is_a<T, std::variant>) {
      constexpr std::size_t count = std::variant_size_v<T>;
      boost::mp11::mp_with_index<count>(read_below(count, "a variant's index"), [&](auto i) {
        value.template emplace<i>(read<std::variant_alternative_t<i, T>>());
      });
    } else if constexpr (Tuple<T>) {
      std::apply([&](auto&... parts) { (read_into(parts), ...); }, value);
    } else {
      read_range(value);
    }
  }

  template <Id I, class T>
  void read_compound(Lists<I, T>& lists) {
    const std::uint64_t total = read_lengths(lists.starts);
    read_into(lists.items);
    if (total != lists.items.size()) refuse("the length of a list");
  }

  template <class T>
  void read_range(T& range) {
    using Element = archive::ElementOf<T>::type;
    const std::size_t count = read_count(archive::Plain<T> ? sizeof(Element) : 1);
    if constexpr (archive::Packed<T>) {
      range.resize(count);
      read_packed(std::as_writable_bytes(std::span(range)));
    } else if constexpr (archive::Plain<T>) {
      range.resize(count);
      const std::string_view numbers = read_bytes(count * sizeof(Element));
      std::ranges::copy(numbers, reinterpret_cast<char*>(range.data()));
    } else {
      if constexpr (sizeof(Element) <= sizeof(std::uint64_t) && std::ranges::contiguous_range<T>) {
        range.reserve(count);
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (!archive::add_to(range, read<Element>())) refuse("a repeated key");
      }
    }
  }

  [[nodiscard]] Error located(const Error& error) const;
  [[noreturn]] void refuse(std::string_view what) const;
  [[nodiscard]] std::uint8_t read_below(std::size_t limit, std::string_view what);
  [[nodiscard]] std::size_t read_count(std::size_t least_size);
  [[nodiscard]] std::string read_string();
  void read_packed(std::span<std::byte> words);
  /// Gives their sum.
  [[nodiscard]] std::uint64_t read_lengths(Array<std::uint32_t>& starts);
  [[nodiscard]] const std::any& refer_to(std::uint32_t number, const std::type_info& type);

  std::string_view bytes_;
  std::size_t offset_ = 0;
  ArchiveContext context_;
  archive::ObjectTable table_;
};

template <class T>
void encode(const T& value, ByteSink sink) {
  BinaryWriter writer(std::move(sink));
  writer.write(value);
  writer.finish();
}

template <class T>
[[nodiscard]] std::string to_binary(const T& value) {
  std::string bytes;
  encode(value, [&](std::string_view block) { bytes += block; });
  return bytes;
}

/// Exactly the size of `to_binary(value)`, which it does not hold in memory.
template <class T>
[[nodiscard]] std::size_t serialized_size(const T& value) {
  std::size_t size = 0;
  encode(value, [&](std::string_view block) { size += block.size(); });
  return size;
}

/// Throws Error unless `bytes` is one whole `T`.
template <class T>
[[nodiscard]] T from_binary(std::string_view bytes) {
  BinaryReader reader(bytes);
  T value = reader.read<T>();
  reader.finish();
  return value;
}

/// One kind of binary file: a magic number, a version, the data, and checksums.
struct BinarySchema {
  std::string_view magic{};
  /// The version that is written. Later ones are refused.
  std::uint32_t version = 1;
};

/// Sends a whole file to `sink`. `write` supplies its data.
void write_sealed(const BinarySchema& schema, const ByteSink& sink, const ArchiveContext& context,
                  const std::function<void(BinaryWriter&)>& write);

/// Checks a whole file, and gives a reader at the start of its data. Throws Error.
[[nodiscard]] BinaryReader open_sealed(const BinarySchema& schema, std::string_view file,
                                       const ArchiveContext& context = {});

}  // namespace dagcut
