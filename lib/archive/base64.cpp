#include "dagcut/archive/base64.hpp"

#include <boost/beast/core/detail/base64.hpp>

namespace dagcut {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string from_base64(Json text) {
  const std::string_view digits = text.string();
  if (digits.size() % 4 == 0) {
    std::string bytes(base64::decoded_size(digits.size()), '\0');
    const auto [written, read] = base64::decode(bytes.data(), digits.data(), digits.size());
    bytes.resize(written);
    if (std::string_view("==").starts_with(digits.substr(read))) return bytes;
  }
  throw text.error("this is not base64");
}

}  // namespace dagcut
