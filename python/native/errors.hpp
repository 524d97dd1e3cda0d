#pragma once

#include <string_view>

#include <nanobind/nanobind.h>

namespace dagcut::python {

namespace nb = nanobind;

/// Throws the class of dagcut/errors.py that is named `kind`. Needs the GIL.
[[noreturn]] void raise(const char* kind, std::string_view message, std::string_view help = {});

/// From now on an Error arrives as a `dagcut.Error`, and what a Python callback raised as itself.
void translate_errors();

}  // namespace dagcut::python
