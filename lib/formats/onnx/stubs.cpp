#include "formats/onnx/stubs.hpp"

#include <array>
#include <charconv>
#include <functional>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "dagcut/support/limits.hpp"

#include "support/pages.hpp"

namespace dagcut::onnx_io {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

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
    {Message::tensor, 5, Message::data},   // int32_data
    {Message::tensor, 7, Message::data},   // int64_data
    {Message::tensor, 11, Message::data},  // uint64_data
    {Message::tensor, 9, Message::data},   // raw_data
    {Message::tensor, 10, Message::data},  // double_data
    {Message::model, 7, Message::graph},
    {Message::model, 25, Message::function},
    {Message::function, 7, Message::node},
});

Message follow(Message from, std::uint32_t tag) {
  for (const Route& route : routes) {
    if (route.from == from && route.field == WireFormatLite::GetTagFieldNumber(tag))
      return route.to;
  }
  return Message::other;
}

Message kind_of(const google::protobuf::MessageLite& message) {
  const std::string_view name = message.GetTypeName();
  if (name.ends_with(".FunctionProto")) return Message::function;
  if (name.ends_with(".AttributeProto")) return Message::attribute;
  return name.ends_with(".TensorProto") ? Message::tensor : Message::model;
}

CodedInputStream stream_of(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.begin()),
                          static_cast<int>(bytes.size()));
}

/// Protobuf joins the parts of a field that comes several times, which would spoil a stub.
bool has_data_in_one_piece(std::string_view tensor) {
  CodedInputStream in = stream_of(tensor);
  int pieces = 0;
  while (const std::uint32_t tag = in.ReadTag()) {
    if (follow(Message::tensor, tag) == Message::data && ++pieces > 1) return false;
    if (!WireFormatLite::SkipField(&in, tag)) throw damaged_model();
  }
  return true;
}

/// Copies a message's wire form with some tensor data replaced, and the lengths around it mended.
struct Transcriber {
  Rope& rope;
  /// Messages that are shorter hold nothing to replace.
  std::size_t shortest;
  bool skips_data_in_pieces;
  std::function<std::optional<Bulk>(std::string_view)> replacement;

  void run(Message kind, std::string_view message) {
    const auto size = transcribe(kind, message, 0);
    if (!size) rope.pieces.emplace_back(message);
    rope.size = size.value_or(message.size());
  }

  /// Returns the new size. If nothing changes, it returns nothing and adds no piece.
  std::optional<std::uint64_t> transcribe(Message kind, std::string_view bytes, std::size_t depth) {
    if (kind == Message::data) {
      return replacement(bytes).transform([&](const Bulk& data) -> std::uint64_t {
        rope.pieces.push_back(data);
        return data.varints ? data.varints->encoded_size(data.bytes) : data.bytes.size();
      });
    }
    if (kind == Message::tensor && skips_data_in_pieces && !has_data_in_one_piece(bytes)) {
      return std::nullopt;
    }
    if (kind == Message::graph) check_body_depth(depth++);
    CodedInputStream in = stream_of(bytes);
    std::uint64_t size = bytes.size();
    std::size_t copied = 0;
    while (const std::uint32_t tag = in.ReadTag()) {
      if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
        if (!WireFormatLite::SkipField(&in, tag)) throw damaged_model();
        continue;
      }
      const std::size_t header = in.CurrentPosition();
      int length = 0;
      if (!in.ReadVarintSizeAsInt(&length) || !in.Skip(length)) throw damaged_model();
      const Message inner = std::cmp_less(length, shortest) ? Message::other : follow(kind, tag);
      if (inner == Message::other) continue;
      const std::size_t end = in.CurrentPosition();

      const std::size_t mark = rope.pieces.size();
      rope.pieces.emplace_back(bytes.substr(copied, header - copied));
      rope.pieces.emplace_back();
      if (const auto changed = transcribe(inner, bytes.substr(end - length, length), depth)) {
        rope.pieces[mark + 1].bytes = varint(*changed);
        size = size - (end - header) + rope.pieces[mark + 1].bytes.size() + *changed;
        copied = end;
      } else {
        rope.pieces.resize(mark);
      }
    }
    if (copied == 0) return std::nullopt;
    rope.pieces.emplace_back(bytes.substr(copied));
    return size;
  }

  std::string_view varint(std::uint64_t number) {
    std::array<std::uint8_t, 10> bytes{};
    return rope.owned.emplace_back(bytes.data(),
                                   CodedOutputStream::WriteVarint64ToArray(number, bytes.data()));
  }
};

}  // namespace

void Rope::send_to(const Sink& sink) const {
  for (const Bulk& piece : pieces) {
    if (piece.varints) {
      piece.varints->encode(piece.bytes, sink);
    } else {
      read_and_release(piece.file, piece.bytes, sink);
    }
  }
}

std::string Rope::joined(std::string start) const {
  start.reserve(start.size() + size);
  send_to([&](std::string_view piece) { start += piece; });
  return start;
}

Stubs::Stubs() : prefix_(fmt::format("{:016x}", reinterpret_cast<std::uintptr_t>(this))) {}

std::string Stubs::add(Bulk data) {
  data_.push_back(std::move(data));
  return fmt::format("{}{:016}", prefix_, data_.size() - 1);
}

const Bulk* Stubs::find(std::string_view field) const {
  if (field.size() != stub_size || !field.starts_with(prefix_)) return nullptr;
  std::size_t index = data_.size();
  std::from_chars(field.begin() + prefix_.size(), field.end(), index);
  return index < data_.size() ? &data_[index] : nullptr;
}

void Stubs::parse(const Bulk& model, onnx::ModelProto& proto) {
  if (model.bytes.size() > largest_model) {
    throw Error("the file is larger than 2 GiB, which no ONNX model can be",
                "export it again with its weights as external data");
  }
  Rope rope;
  Transcriber{.rope = rope,
              .shortest = smallest,
              .skips_data_in_pieces = true,
              .replacement = [&](std::string_view data) -> std::optional<Bulk> {
                return Bulk{rope.owned.emplace_back(add({data, model.owner, model.file}))};
              }}
      .run(Message::model, model.bytes);
  const bool is_whole = rope.pieces.size() == 1;
  const std::string lifted = is_whole ? "" : rope.joined();
  CodedInputStream in = stream_of(is_whole ? model.bytes : lifted);
  // A body is three messages deep. With room to spare, it is the reader that names the limit.
  in.SetRecursionLimit(8 * limits::body_depth);
  if (!proto.ParseFromCodedStream(&in) || !in.ConsumedEntireMessage()) throw damaged_model();
}

bool Stubs::unpack_model(const Graph& graph, onnx::ModelProto& proto) {
  if (!graph.payload().starts_with(static_cast<char>(Payload::model))) return false;
  parse({graph.payload().substr(1), std::make_shared<Graph>(graph)}, proto);
  return true;
}

Rope Stubs::splice(const google::protobuf::MessageLite& message) const {
  const std::size_t size = message.ByteSizeLong();
  if (size > largest_model) throw oversized_model();
  Rope rope;
  std::string& bytes = rope.owned.emplace_back();
  bytes.resize_and_overwrite(size, [&](char* start, std::size_t /*room*/) {
    (void)message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(start));
    return size;
  });
  Transcriber{.rope = rope,
              .shortest = data_.empty() ? largest_model : stub_size,
              .skips_data_in_pieces = false,
              .replacement = [&](std::string_view field) -> std::optional<Bulk> {
                const Bulk* data = find(field);
                return data == nullptr ? std::nullopt : std::optional(*data);
              }}
      .run(kind_of(message), bytes);
  return rope;
}

std::uint64_t Stubs::full_size(const google::protobuf::MessageLite& message) const {
  return data_.empty() ? message.ByteSizeLong() : splice(message).size;
}

Error oversized_model() {
  return Error("the model would be larger than 2 GiB, which ONNX forbids",
               "save the original with its weights as external data, or write .dagcut");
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
