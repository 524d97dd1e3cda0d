#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "dagcut/graph/attributes.hpp"
#include "dagcut/graph/type.hpp"

namespace dagcut {

/// Works out the output types of a custom operator. Backends supply these; readers call them.
struct TypeRule {
  std::string domain{};
  std::string op{};
  /// Returns a type for each output. Those left off, like omitted inputs, are unknown.
  std::function<std::vector<Type>(std::span<const Type> inputs, const Attributes& attributes)>
      infer{};
};

}  // namespace dagcut
