#pragma once

#include "errors.hpp"

// The parts of `dagcut._native`, one a source file. Each declares `void bind_PART(nb::module_&)`
// here, and dagcut/_native.pyi gives its types.

namespace dagcut::python {}  // namespace dagcut::python
