#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dagcut/support/error.hpp"

namespace dagcut::onnx_io {

/// A byte string in pieces, most of them borrowed.
struct Rope {
  std::vector<std::string_view> pieces;
  std::deque<std::string> owned;
  std::uint64_t size = 0;

  [[nodiscard]] std::string joined() const;
};

/// Keeps weights out of protobuf, which would copy them once to parse and again to serialize.
/// In a message, a large tensor's data is a 16-byte stub that refers to this table.
class Stubs {
 public:
  struct Data {
    std::string_view bytes;
    /// Null if the bytes last only as long as the call that reads the model.
    std::shared_ptr<const void> owner;
  };

  /// Smaller data stays in the message.
  static constexpr std::size_t smallest = 1024;

  Stubs() = default;
  Stubs(const Stubs&) = delete;
  Stubs& operator=(const Stubs&) = delete;

  [[nodiscard]] std::string add(Data data);
  /// Null if `field` is not a stub.
  [[nodiscard]] const Data* find(std::string_view field) const;

  /// A serialized ModelProto with stubs for the initializers and tensor attributes of its graph
  /// and bodies. It touches none of their bytes. Throws Error if the model is damaged.
  [[nodiscard]] std::string lift(const Data& model);
  /// A serialized ModelProto with the data in the place of each stub. It borrows from this table.
  [[nodiscard]] Rope splice(std::string model) const;

 private:
  std::vector<Data> data_;
};

/// Protobuf's messages are smaller than 2 GiB.
inline constexpr std::uint64_t largest_model = 0x7fff'ffff;

[[nodiscard]] Error damaged_model();
/// Throws Error if a body at this depth is past the limit.
void check_body_depth(std::size_t depth);

}  // namespace dagcut::onnx_io
