#include "dagcut/formats/format.hpp"

namespace dagcut {

std::span<const Format* const> formats() {
  static const std::vector<const Format*> all{};
  return all;
}

}  // namespace dagcut
