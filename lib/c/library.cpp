#include "dagcut/c/library.h"

#include <fmt/format.h>

#include "dagcut/runtime/c_calls.hpp"

DagcutText dagcut_release() { return DAGCUT_TEXT(DAGCUT_RELEASE); }

DagcutStatus dagcut_require_interface(uint32_t version, DagcutError* error) {
  return dagcut::c::guarded(error, [&] {
    if (version == DAGCUT_INTERFACE_VERSION) return;
    throw dagcut::Error(
        fmt::format("the program is for interface version {}, and this dagcut has version {}",
                    version, DAGCUT_INTERFACE_VERSION),
        "build it against this dagcut's headers");
  });
}
