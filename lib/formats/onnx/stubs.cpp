#include "formats/onnx/stubs.hpp"

#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "dagcut/support/limits.hpp"

namespace dagcut::onnx_io {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

/// The table's address is part of it, so that no file's data is taken for one.
struct Stub {
  const Stubs* table;
  std::size_t index;
};

enum class Message : std::uint8_t { other, model, function, graph, node, attribute, tensor, data };

struct Route {
  Message from;
  int field;
  Message to;
};

/// The fields of onnx.proto that lead to tensor data.
constexpr auto routes = std::to_array<Route>({
    {Message::graph, 1, Message::node},
    {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::tensor},
    {Message::attribute, 6, Message::graph},
    {Message::attribute, 11, Message::graph},
    {Message::graph, 5, Message::tensor},
    {Message::tensor, 4, Message::data},   // float_data
    {Message::tensor, 9, Message::data},   // raw_data
    {Message::tensor, 10, Message::data},  // double_data
    {Message::model, 7, Message::graph},
    {Message::model, 25, Message::function},
    {Message::function, 7, Message::node},
});

Message follow(Message from, std::uint32_t tag) {
  if (WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
    for (const Route& route : routes) {
      if (route.from == from && route.field == WireFormatLite::GetTagFieldNumber(tag)) {
        return route.to;
      }
    }
  }
  return Message::other;
}

/// Copies a model's wire form with some tensor data replaced, and the lengths around it mended.
struct Transcriber {
  Rope& rope;
  /// Messages that are shorter hold nothing to replace.
  std::size_t shortest;
  bool enters_functions;
  std::function<std::optional<std::string_view>(std::string_view)> replacement;

  void run(std::string_view model) {
    const auto size = transcribe(Message::model, model, 0);
    if (!size) rope.pieces.push_back(model);
    rope.size = size.value_or(model.size());
  }

  /// Returns the new size. If nothing changes, it returns nothing and adds no piece.
  std::optional<std::uint64_t> transcribe(Message kind, std::string_view bytes, std::size_t depth) {
    if (kind == Message::data) {
      return replacement(bytes).transform(
          [&](std::string_view data) { return rope.pieces.emplace_back(data).size(); });
    }
    if (kind == Message::graph) check_body_depth(depth++);
    CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.begin()),
                        static_cast<int>(bytes.size()));
    std::uint64_t size = bytes.size();
    std::size_t copied = 0;
    while (const std::uint32_t tag = in.ReadTag()) {
      const Message inner = follow(kind, tag);
      if (inner == Message::other || (inner == Message::function && !enters_functions)) {
        if (!WireFormatLite::SkipField(&in, tag)) throw damaged_model();
        continue;
      }
      const std::size_t header = in.CurrentPosition();
      int length = 0;
      if (!in.ReadVarintSizeAsInt(&length) || !in.Skip(length)) throw damaged_model();
      if (std::cmp_less(length, shortest)) continue;
      const std::size_t end = in.CurrentPosition();

      const std::size_t mark = rope.pieces.size();
      rope.pieces.push_back(bytes.substr(copied, header - copied));
      rope.pieces.emplace_back();
      if (const auto changed = transcribe(inner, bytes.substr(end - length, length), depth)) {
        rope.pieces[mark + 1] = varint(*changed);
        size = size - (end - header) + rope.pieces[mark + 1].size() + *changed;
        copied = end;
      } else {
        rope.pieces.resize(mark);
      }
    }
    if (copied == 0) return std::nullopt;
    rope.pieces.push_back(bytes.substr(copied));
    return size;
  }

  std::string_view varint(std::uint64_t number) {
    std::array<std::uint8_t, 10> bytes{};
    return rope.owned.emplace_back(bytes.data(),
                                   CodedOutputStream::WriteVarint64ToArray(number, bytes.data()));
  }
};

}  // namespace

std::string Rope::joined() const {
  std::string whole;
  whole.reserve(size);
  for (const std::string_view piece : pieces) whole += piece;
  return whole;
}

std::string Stubs::add(Data data) {
  const Stub stub{this, data_.size()};
  data_.push_back(std::move(data));
  return {reinterpret_cast<const char*>(&stub), sizeof stub};
}

const Stubs::Data* Stubs::find(std::string_view field) const {
  Stub stub{};
  if (field.size() != sizeof stub) return nullptr;
  std::memcpy(&stub, field.data(), field.size());
  return stub.table == this && stub.index < data_.size() ? &data_[stub.index] : nullptr;
}

std::string Stubs::lift(const Data& model) {
  if (model.bytes.size() > largest_model) {
    throw Error("the file is larger than 2 GiB, which no ONNX model can be",
                "export it again with its weights as external data");
  }
  Rope rope;
  Transcriber{.rope = rope,
              .shortest = smallest,
              .enters_functions = false,
              .replacement = [&](std::string_view data) -> std::optional<std::string_view> {
                return rope.owned.emplace_back(add({data, model.owner}));
              }}
      .run(model.bytes);
  return rope.joined();
}

Rope Stubs::splice(std::string model) const {
  Rope rope;
  Transcriber{.rope = rope,
              .shortest = data_.empty() ? largest_model : sizeof(Stub),
              .enters_functions = true,
              .replacement = [&](std::string_view field) -> std::optional<std::string_view> {
                const Data* data = find(field);
                return data == nullptr ? std::nullopt : std::optional(data->bytes);
              }}
      .run(rope.owned.emplace_back(std::move(model)));
  return rope;
}

Error damaged_model() {
  return Error("this is not a complete ONNX model: it is cut off, damaged or of another kind",
               "download or export the model again");
}

void check_body_depth(std::size_t depth) {
  if (depth > limits::body_depth) {
    throw Error(fmt::format("bodies are nested more than {} deep", limits::body_depth),
                "flatten the model's control flow");
  }
}

}  // namespace dagcut::onnx_io
