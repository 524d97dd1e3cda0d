#pragma once

#include <string>
#include <string_view>

#include "dagcut/archive/json.hpp"

namespace dagcut {

[[nodiscard]] std::string to_base64(std::string_view bytes);

/// Throws Error unless `text` is a string of padded base64.
[[nodiscard]] std::string from_base64(Json text);

}  // namespace dagcut
