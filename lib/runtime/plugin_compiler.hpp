#pragma once

#include <memory>

#include "dagcut/partition/compiler.hpp"

#include "runtime/plugin_selector.hpp"

namespace dagcut::c {

/// The compiler that calls the functions in `table`. It and its kernels keep `backend` open.
/// Throws Error if the table is not a valid one.
[[nodiscard]] std::shared_ptr<const Compiler> open_compiler(std::shared_ptr<OpenBackend> backend,
                                                            const DagcutCompiler* table);

}  // namespace dagcut::c
