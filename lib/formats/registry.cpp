#include "dagcut/formats/format.hpp"
#include "dagcut/formats/onnx.hpp"

namespace dagcut {

std::span<const Format* const> formats() {
  static const std::vector<const Format*> all{
#ifdef DAGCUT_WITH_ONNX
      &onnx_format(),
#endif
  };
  return all;
}

}  // namespace dagcut
