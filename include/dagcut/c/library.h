#pragma once

// Calls for C programs, which link with -ldagcut-c. A plugin needs none of them.

#include "dagcut/c/base.h"

/// The library's release, such as "0.1.0". It lasts for ever.
DAGCUT_EXPORT DagcutText dagcut_release(void);

/// Pass DAGCUT_INTERFACE_VERSION. Fails if the library was built for another.
DAGCUT_EXPORT DagcutStatus dagcut_require_interface(uint32_t version, DagcutError* error);
