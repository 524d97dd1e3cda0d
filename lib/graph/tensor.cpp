#include "dagcut/graph/tensor.hpp"

#include <fstream>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

struct Tensor::State {
  State(Type type, std::string payload) : type(std::move(type)), payload(std::move(payload)) {}

  Type type;
  std::string payload;
  std::string_view bytes;
  std::string owned;
  std::shared_ptr<const void> lender;
  std::optional<ExternalData> external;
  std::once_flag loaded;
};

namespace {

std::string read(const ExternalData& place) {
  const auto path = place.folder / place.location;
  const auto fault = [&](std::string_view cause) {
    return Error(fmt::format("weights file {} {}", in_quotes(path.string()), cause),
                 "put the complete file beside the model");
  };
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw fault("cannot be read: " + error.message());
  if (place.offset > size || place.length.value_or(0) > size - place.offset) {
    throw fault("is shorter than the model says");
  }
  std::string bytes(place.length.value_or(size - place.offset), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(place.offset));
  if (!file.read(bytes.data(), std::ssize(bytes))) throw fault("cannot be read");
  return bytes;
}

}  // namespace

Tensor::Tensor() : Tensor(Type{}, std::string{}) {}

Tensor::Tensor(Type type, std::string bytes, std::string payload)
    : state_(std::make_shared<State>(std::move(type), std::move(payload))) {
  state_->owned = std::move(bytes);
  state_->bytes = state_->owned;
}

Tensor::Tensor(Type type, std::string_view bytes, std::shared_ptr<const void> owner,
               std::string payload)
    : state_(std::make_shared<State>(std::move(type), std::move(payload))) {
  state_->lender = std::move(owner);
  state_->bytes = bytes;
}

Tensor::Tensor(Type type, ExternalData place, std::string payload)
    : state_(std::make_shared<State>(std::move(type), std::move(payload))) {
  state_->external = std::move(place);
}

const Type& Tensor::type() const noexcept { return state_->type; }

std::string_view Tensor::bytes() const {
  if (state_->external) {
    std::call_once(state_->loaded, [this] {
      state_->owned = read(*state_->external);
      state_->bytes = state_->owned;
    });
  }
  return state_->bytes;
}

const ExternalData* Tensor::external() const noexcept {
  return state_->external ? &*state_->external : nullptr;
}

std::string_view Tensor::payload() const noexcept { return state_->payload; }

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.state_ == b.state_) return true;
  return a.type() == b.type() && a.payload() == b.payload() &&
         a.state_->external == b.state_->external && (a.external() || a.bytes() == b.bytes());
}

}  // namespace dagcut
