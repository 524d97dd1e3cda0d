#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dagcut/graph/type.hpp"

namespace dagcut {

/// A stretch of a weights file beside the model.
struct ExternalData {
  /// The model's folder.
  std::filesystem::path folder{};
  /// Relative to `folder`. The reader has checked that it lies inside.
  std::string location{};
  std::uint64_t offset = 0;
  /// Nothing means up to the end of the file.
  std::optional<std::uint64_t> length{};

  friend bool operator==(const ExternalData&, const ExternalData&) = default;
};

/// An immutable array of numbers. Copies share it, and may be used from any thread.
class Tensor {
 public:
  Tensor();
  Tensor(Type type, std::string bytes, std::string payload = {});
  /// Borrows `bytes`, which `owner` keeps alive.
  Tensor(Type type, std::string_view bytes, std::shared_ptr<const void> owner,
         std::string payload = {});
  Tensor(Type type, ExternalData place, std::string payload = {});

  template <class T>
  [[nodiscard]] static Tensor of(Type type, std::span<const T> numbers) {
    return {std::move(type),
            std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes())};
  }

  [[nodiscard]] const Type& type() const noexcept;

  /// The elements, row-major and little-endian. Empty where only the payload can hold them:
  /// for strings and sparse tensors. External data is read on the first call.
  /// Throws Error if the weights file cannot be read or is too short.
  [[nodiscard]] std::string_view bytes() const;

  /// Null if the elements are in memory.
  [[nodiscard]] const ExternalData* external() const noexcept;

  /// What the format knows of this tensor beyond its type and elements.
  [[nodiscard]] std::string_view payload() const noexcept;

  /// The same for all copies of one tensor, so that a writer can store it once.
  [[nodiscard]] const void* identity() const noexcept { return state_.get(); }

  /// External tensors compare by place, and are not read.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace dagcut
