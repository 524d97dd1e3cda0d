#pragma once

#include "dagcut/backends/op_set.hpp"

#include "chain_selector.hpp"

namespace dagcut::bench {

/// The selectors that twins.c also has. The option `device` says which of the two runs.
inline Backend twins() {
  Backend backend = only_operators({"Relu", "Add"});
  backend.property("ops").attributes.set("device", "per_node");
  backend.add("chain", [] { return std::make_unique<ChainSelector>(); })
      .attributes.set("device", "stateful");
  return backend;
}

}  // namespace dagcut::bench
