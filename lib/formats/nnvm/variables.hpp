#pragma once

#include <optional>
#include <string_view>

#include "dagcut/archive/json.hpp"
#include "dagcut/graph/type.hpp"

// What the name and the attributes of an NNVM variable tell of it.

namespace dagcut::nnvm {

/// The files do not mark parameters, so this goes by the names and attributes that MXNet and TVM
/// give them.
[[nodiscard]] bool is_parameter(std::string_view name, std::optional<Json> attributes);

/// From `__shape__`, `__dtype__` and `__storage_type__`. Unknown if there are none.
[[nodiscard]] Type stated_type(Json attributes);

}  // namespace dagcut::nnvm
