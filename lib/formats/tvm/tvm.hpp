#pragma once

#include "dagcut/formats/format.hpp"

namespace dagcut::tvm {

/// The graphs that TVM's graph executor runs.
[[nodiscard]] const Format& executor_format();

/// What `tvm.ir.save_json` writes.
[[nodiscard]] const Format& objects_format();

}  // namespace dagcut::tvm
