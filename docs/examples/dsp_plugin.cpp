#include "dagcut/runtime/export_backend.hpp"

#include "dsp.hpp"

DAGCUT_EXPORT_BACKEND(example::dsp_backend);
