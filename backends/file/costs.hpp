#pragma once

#include "dagcut/analysis/costs.hpp"

#include "setting.hpp"

namespace dagcut::backend_file {

/// The table [costs]. What it leaves out keeps its default.
[[nodiscard]] Costs read_costs(const Setting& table);

}  // namespace dagcut::backend_file
