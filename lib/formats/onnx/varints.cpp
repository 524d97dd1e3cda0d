#include "formats/onnx/varints.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <google/protobuf/io/coded_stream.h>

#include "support/pages.hpp"

namespace dagcut::onnx_io {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::size_t longest_varint = 10;

/// A negative number takes all 64 bits, even in `int32_data`.
template <class Number>
std::uint64_t widened(Number number) {
  return static_cast<std::uint64_t>(std::int64_t{0} + number);
}

template <class Number>
void for_each_number(std::string_view elements, const auto& visit) {
  for (std::size_t at = 0; at + sizeof(Number) <= elements.size(); at += sizeof(Number)) {
    Number number = 0;
    std::memcpy(&number, &elements[at], sizeof number);
    visit(widened(number));
  }
}

template <class Number>
bool decode_as(std::string_view wire, const InputFile* file, std::string& elements) {
  const auto ends_number = [](char byte) { return static_cast<signed char>(byte) >= 0; };
  while (!wire.empty()) {
    std::string_view piece = wire.substr(0, release_step);
    piece = {piece.begin(), std::find_if(piece.rbegin(), piece.rend(), ends_number).base()};
    if (piece.empty()) return false;
    std::size_t at = elements.size();
    elements.resize(at + sizeof(Number) * std::ranges::count_if(piece, ends_number));
    CodedInputStream in(reinterpret_cast<const std::uint8_t*>(piece.begin()),
                        static_cast<int>(piece.size()));
    for (std::uint64_t wide = 0; at < elements.size(); at += sizeof(Number)) {
      if (!in.ReadVarint64(&wide) || widened(static_cast<Number>(wide)) != wide) return false;
      std::memcpy(&elements[at], &wide, sizeof(Number));
    }
    release_pages(file, piece);
    wire.remove_prefix(piece.size());
  }
  return true;
}

}  // namespace

std::optional<Varints> Varints::of(ElementType element) {
  using enum ElementType;
  return bit_width(element).transform([&](std::size_t bits) {
    return Varints(std::clamp<std::size_t>(bits / 8, 1, sizeof(std::uint64_t)),
                   element == int8 || element == int16 || element == int32);
  });
}

void Varints::with_number_type(const auto& use) const {
  if (width_ == 1) return signed_ ? use(std::int8_t{}) : use(std::uint8_t{});
  if (width_ == 2) return signed_ ? use(std::int16_t{}) : use(std::uint16_t{});
  if (width_ == 4) return signed_ ? use(std::int32_t{}) : use(std::uint32_t{});
  use(std::int64_t{});
}

std::optional<std::string> Varints::decode(std::string_view wire, const InputFile* file) const {
  std::string elements;
  elements.reserve(wire.size() * width_);  // Room costs no memory until it is used.
  bool exact = false;
  with_number_type([&]<class Number>(Number) { exact = decode_as<Number>(wire, file, elements); });
  return exact ? std::optional(std::move(elements)) : std::nullopt;
}

void Varints::encode(std::string_view elements, const Sink& sink) const {
  constexpr std::size_t numbers_in_piece = 1 << 14;
  std::vector<std::uint8_t> piece(std::min(numbers_in_piece, elements.size()) * longest_varint);
  for (std::size_t at = 0; at < elements.size(); at += numbers_in_piece * width_) {
    std::uint8_t* end = piece.data();
    with_number_type([&]<class Number>(Number) {
      for_each_number<Number>(elements.substr(at, numbers_in_piece * width_), [&](auto number) {
        end = CodedOutputStream::WriteVarint64ToArray(number, end);
      });
    });
    sink({reinterpret_cast<const char*>(piece.data()), reinterpret_cast<const char*>(end)});
  }
}

std::uint64_t Varints::encoded_size(std::string_view elements) const {
  std::uint64_t size = 0;
  with_number_type([&]<class Number>(Number) {
    for_each_number<Number>(elements,
                            [&](auto number) { size += CodedOutputStream::VarintSize64(number); });
  });
  return size;
}

}  // namespace dagcut::onnx_io
