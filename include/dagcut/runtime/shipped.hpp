#pragma once

#include "dagcut/partition/registry.hpp"

// Including this header adds the plugins that ship with dagcut to a statically linked program's
// registry. `make_backend("onednn")` then loads libdagcut-onednn.so, from where the dynamic loader
// looks for the program's libraries. Nothing is loaded before that.

DAGCUT_USE_BACKEND(shipped_plugins);
