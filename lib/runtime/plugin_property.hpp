#pragma once

#include <memory>

#include "dagcut/partition/property.hpp"

#include "runtime/plugin_selector.hpp"

namespace dagcut::c {

/// Where a property stands in its backend. Graphs stay lent from the first to the last.
struct Place {
  bool first = false;
  bool last = false;
};

/// The property that calls the hooks in `table`. Throws Error if the table is not a valid one.
[[nodiscard]] std::shared_ptr<Property> open_property(const std::shared_ptr<OpenBackend>& backend,
                                                      const DagcutProperty* table, Place place);

}  // namespace dagcut::c
