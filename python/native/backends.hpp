#pragma once

#include "dagcut/partition/backend.hpp"

#include "convert.hpp"

namespace dagcut::python {

/// `backend` is a `dagcut.Backend`, or what `load_backend` takes. Needs the GIL.
[[nodiscard]] Backend backend_from(nb::handle backend);

/// Whether any of its properties is written in Python.
[[nodiscard]] bool calls_python(const Backend& backend) noexcept;

}  // namespace dagcut::python
