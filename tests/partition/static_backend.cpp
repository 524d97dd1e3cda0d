// Built into a static library, from which nothing but DAGCUT_USE_BACKEND pulls it.

#include "dagcut/backends/op_set.hpp"
#include "dagcut/partition/registry.hpp"

DAGCUT_REGISTER_BACKEND(archived, [] { return dagcut::only_operators({"Relu"}); });
