#include "twins.hpp"

#include "dagcut/runtime/export_backend.hpp"

DAGCUT_EXPORT_BACKEND(dagcut::bench::twins);
