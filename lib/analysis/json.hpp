#pragma once

#include "dagcut/analysis/advice.hpp"
#include "dagcut/archive/json_writer.hpp"

// Members that several JSON objects have in common.

namespace dagcut {

/// From `nodes` to `estimated_seconds`.
void write_figures(JsonWriter& json, const Summary& summary);

/// `advice`, `combinations` and `relaxations`.
void write_advice(JsonWriter& json, const Advice& advice);

}  // namespace dagcut
