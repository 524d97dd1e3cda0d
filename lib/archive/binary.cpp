#include "dagcut/archive/binary.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <xxhash.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "support/pages.hpp"

namespace dagcut {
namespace {

constexpr std::size_t word_size = sizeof(std::uint32_t);

template <class T>
T load(const void* bytes, std::size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(bytes) + index * sizeof(T), sizeof(T));
  return value;
}

/// Calls `use` with an unsigned integer of `width` bytes.
void with_width(std::size_t width, const auto& use) {
  if (width == 1) return use(std::uint8_t{});
  if (width == 2) return use(std::uint16_t{});
  use(std::uint32_t{});
}

/// Calls `step` for each index, mostly in runs of a fixed length, which compilers vectorise.
void for_each_index(std::size_t count, const auto& step) {
  constexpr std::size_t run = 64;
  std::size_t first = 0;
  for (; first + run <= count; first += run) {
#pragma GCC ivdep
    for (std::size_t i = 0; i < run; ++i) step(first + i);
  }
  for (; first < count; ++first) step(first);
}

std::uint64_t checksum(std::string_view block) { return XXH3_64bits(block.data(), block.size()); }

}  // namespace

void BinaryWriter::write_bytes(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), block_size - used_);
    std::memcpy(block_.data() + used_, bytes.data(), count);
    bytes = bytes.subspan(count);
    used_ += count;
    if (used_ == block_size) finish();
  }
}

void BinaryWriter::finish() {
  if (used_ > 0) sink_({block_.data(), std::exchange(used_, 0)});
}

template <class Word>
void BinaryWriter::pack(std::size_t count, const Word& word) {
  std::uint32_t bits = 0;
  for_each_index(count, [&bits, word](std::size_t i) { bits |= word(i); });
  const std::uint8_t width = bits <= 0xff ? 1 : bits <= 0xffff ? 2 : 4;
  write(width);
  with_width(width, [&]<class Narrow>(Narrow) {
    std::array<Narrow, 2048> piece;
    for (std::size_t first = 0; first < count; first += piece.size()) {
      const std::size_t size = std::min(piece.size(), count - first);
      for_each_index(size, [&piece, word, first](std::size_t i) {
        piece[i] = static_cast<Narrow>(word(first + i));
      });
      write_bytes(std::as_bytes(std::span(piece).first(size)));
    }
  });
}

void BinaryWriter::write_packed(std::span<const std::byte> words) {
  pack(words.size() / word_size,
       [words](std::size_t i) { return load<std::uint32_t>(words.data(), i); });
}

void BinaryWriter::write_lengths(std::span<const std::uint32_t> starts) {
  write(std::uint64_t{starts.size() - 1});
  pack(starts.size() - 1, [starts](std::size_t i) { return starts[i + 1] - starts[i]; });
}

Error BinaryReader::located(const Error& error) const {
  return error.at(fmt::format("byte {}", offset_));
}

void BinaryReader::refuse(std::string_view what) const {
  throw located(Error(fmt::format("{} just before this point is not valid", what)));
}

std::uint8_t BinaryReader::read_below(std::size_t limit, std::string_view what) {
  const auto byte = read<std::uint8_t>();
  if (byte >= limit) refuse(what);
  return byte;
}

std::size_t BinaryReader::read_count(std::size_t least_size) {
  const auto count = read<std::uint64_t>();
  if (count > (bytes_.size() - offset_) / least_size) {
    throw located(Error(fmt::format("{} cannot fit in the {} left", counted(count, "element"),
                                    counted(bytes_.size() - offset_, "byte"))));
  }
  return count;
}

std::string BinaryReader::read_string() {
  return copy_and_release(context_.file, read_bytes(read_count(1)));
}

void BinaryReader::read_packed(std::span<std::byte> words) {
  const auto width = read<std::uint8_t>();
  if (width != 1 && width != 2 && width != 4) refuse("a width");
  const std::size_t count = words.size() / word_size;
  const char* from = read_bytes(count * width).data();
  with_width(width, [&]<class Narrow>(Narrow) {
    for_each_index(count, [from, to = words.data()](std::size_t i) {
      const std::uint32_t word = load<Narrow>(from, i);
      std::memcpy(to + i * word_size, &word, word_size);
    });
  });
}

std::uint64_t BinaryReader::read_lengths(Array<std::uint32_t>& starts) {
  starts.resize(read_count(1) + 1);
  read_packed(std::as_writable_bytes(std::span(starts).subspan(1)));
  std::uint64_t total = 0;
  for (std::uint32_t& start : starts) start = static_cast<std::uint32_t>(total += start);
  if (total > limits::graph_items) refuse("the length of a list");
  return total;
}

const std::any& BinaryReader::refer_to(std::uint32_t number, const std::type_info& type) try {
  return table_.refer_to(number, type);
} catch (const Error& error) {
  throw located(error);
}

void BinaryReader::finish() const {
  if (offset_ != bytes_.size()) throw located(Error("there is more data after the end"));
}

void write_sealed(const BinarySchema& schema, const ByteSink& sink, const ArchiveContext& context,
                  const std::function<void(BinaryWriter&)>& write) {
  std::vector<std::uint64_t> trailer;
  std::uint64_t size = 0;
  BinaryWriter writer(
      [&](std::string_view block) {
        trailer.push_back(checksum(block));
        size += block.size();
        sink(block);
      },
      context);
  writer.write_bytes(std::as_bytes(std::span(schema.magic)));
  writer.write(schema.version);
  write(writer);
  writer.finish();
  trailer.push_back(size);
  sink({reinterpret_cast<const char*>(trailer.data()), std::span(trailer).size_bytes()});
}

BinaryReader open_sealed(const BinarySchema& schema, std::string_view file,
                         const ArchiveContext& context) {
  constexpr std::size_t block_size = BinaryWriter::block_size;
  constexpr std::size_t sum_size = sizeof(std::uint64_t);
  const std::string remedy = "copy the file again, in binary mode, or write it again";
  if (!file.starts_with(schema.magic)) throw Error("byte 0: the magic number is wrong", remedy);
  // The version comes first, since a later one may be sealed in another way.
  BinaryReader header(file);
  std::ignore = header.read_bytes(schema.magic.size());
  archive::require_version(header.read<std::uint32_t>(), schema.version);

  const auto size = load<std::uint64_t>(file.substr(file.size() - sum_size).data());
  const std::uint64_t blocks = (size + block_size - 1) / block_size;
  if (size > file.size() || size + (blocks + 1) * sum_size != file.size()) {
    throw Error(fmt::format("byte {}: the file ends here, but its last bytes give another length",
                            file.size()),
                remedy);
  }
  const std::string_view data = file.substr(0, size);
  for (std::size_t i = 0; i < blocks; ++i) {
    const std::string_view block = data.substr(i * block_size, block_size);
    if (checksum(block) != load<std::uint64_t>(file.data() + size, i)) {
      throw Error(fmt::format("bytes {} to {} do not match their checksum", i * block_size,
                              i * block_size + block.size() - 1),
                  remedy);
    }
  }
  BinaryReader reader(data, context);
  std::ignore = reader.read_bytes(schema.magic.size() + sizeof schema.version);
  return reader;
}

}  // namespace dagcut
