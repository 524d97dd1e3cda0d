#pragma once

#include <string>

#include "arguments.hpp"

namespace dagcut::tool {

/// A subcommand's action. It returns what to print on standard output, or throws Error.
using Action = std::string (*)(const Arguments&);

std::string run_partition(const Arguments& arguments);
std::string run_explain(const Arguments& arguments);
std::string run_apply(const Arguments& arguments);
std::string run_inline(const Arguments& arguments);
std::string run_convert(const Arguments& arguments);
std::string run_info(const Arguments& arguments);
std::string run_backends(const Arguments& arguments);
std::string run_check_backend(const Arguments& arguments);

}  // namespace dagcut::tool
