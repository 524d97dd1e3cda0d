#pragma once

#include <functional>

#include "dagcut/partition/view.hpp"

namespace dagcut {

/// Changes `offer` so that no grouping of it can put a forbidden type on a boundary.
///
/// The units around a value of such a type are merged into one. That unit goes to the host if the
/// value must reach the host or the outside, or if other work must run in its middle. Linear time.
void enclose_forbidden_types(const GraphView& view, const std::function<bool(const Type&)>& allowed,
                             Offer& offer);

}  // namespace dagcut
