#pragma once

#include "dagcut/formats/format.hpp"

namespace dagcut::native {

/// .dagcut
[[nodiscard]] const Format& binary_format();

/// .dagcut.json
[[nodiscard]] const Format& text_format();

}  // namespace dagcut::native
