#include "dagcut/formats/format.hpp"
#include "dagcut/formats/onnx.hpp"

#include "formats/mindspore/pipeline.hpp"
#include "formats/mxnet/mxnet.hpp"
#include "formats/native/native.hpp"
#include "formats/tvm/tvm.hpp"

namespace dagcut {

std::span<const Format* const> formats() {
  static const std::vector<const Format*> all{
#ifdef DAGCUT_WITH_JSON
      &native::binary_format(),
      &native::text_format(),
#endif
#ifdef DAGCUT_WITH_ONNX
      &onnx_format(),
#endif
#ifdef DAGCUT_WITH_JSON
      // A graph for TVM's executor has all the keys of a symbol, so it is asked first.
      &mindspore::format(),
      &tvm::objects_format(),
      &tvm::executor_format(),
      &mxnet::format(),
#endif
  };
  return all;
}

}  // namespace dagcut
