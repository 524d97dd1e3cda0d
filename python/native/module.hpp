#pragma once

#include "errors.hpp"

// The parts of `dagcut._native`, one a source file. dagcut/_native.pyi gives their types.

namespace dagcut::python {

void bind_views(nb::module_& module);
void bind_backends(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_edges(nb::module_& module);

}  // namespace dagcut::python
