#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/graph/graph.hpp"
#include "dagcut/support/error.hpp"
#include "dagcut/support/limits.hpp"

#include "formats/onnx/protos.hpp"
#include "formats/onnx/varints.hpp"

namespace dagcut::onnx_io {

/// The data of one large tensor.
struct Bulk {
  std::string_view bytes{};
  /// Null if the bytes last only as long as the call that reads the model.
  std::shared_ptr<const void> owner{};
  /// Where the bytes lie, if that is a mapped file.
  const InputFile* file = nullptr;
  /// Set if the bytes are elements that the wire holds in this other form.
  std::optional<Varints> varints{};
};

/// A byte string in pieces, most of them borrowed.
struct Rope {
  std::vector<Bulk> pieces;
  std::deque<std::string> owned;
  std::uint64_t size = 0;

  void send_to(const Sink& sink) const;
  [[nodiscard]] std::string joined(std::string start = {}) const;
};

/// Keeps weights out of protobuf, which would copy them once to parse and again to serialize.
/// In a message, a large tensor's data is a stub that refers to this table. A stub is 32 ASCII
/// characters, which read as bytes, as floats or as small integers, whichever its field holds.
class Stubs {
 public:
  /// Smaller data stays in the message.
  static constexpr std::size_t smallest = 1024;
  static constexpr std::size_t stub_size = 32;

  Stubs();
  Stubs(const Stubs&) = delete;
  Stubs& operator=(const Stubs&) = delete;

  [[nodiscard]] std::string add(Bulk data);
  /// Null if `field` is not a stub.
  [[nodiscard]] const Bulk* find(std::string_view field) const;

  /// Parses a model, with stubs for the initializers and tensor attributes of its graph, bodies and
  /// functions. It touches none of their bytes. Throws Error if the model is damaged.
  void parse(const Bulk& model, onnx::ModelProto& proto);

  /// The same for the model in a graph's payload. Returns false if that holds none.
  bool unpack_model(const Graph& graph, onnx::ModelProto& proto);

  /// The wire form of a model, function, attribute or tensor, with the data in the place of each
  /// stub. It borrows from this table. Throws Error if even the form with stubs is too large.
  [[nodiscard]] Rope splice(const google::protobuf::MessageLite& message) const;
  /// The size of that.
  [[nodiscard]] std::uint64_t full_size(const google::protobuf::MessageLite& message) const;

 private:
  /// It holds the table's address, so that no file's data is taken for a stub.
  std::string prefix_;
  std::vector<Bulk> data_;
};

/// Protobuf's messages are smaller than 2 GiB.
inline constexpr std::uint64_t largest_model = limits::onnx_file_bytes;

[[nodiscard]] Error damaged_model();
[[nodiscard]] Error oversized_model();
/// Throws Error if a body at this depth is past the limit.
void check_body_depth(std::size_t depth);

}  // namespace dagcut::onnx_io
