#include "dagcut/backends/op_set.hpp"

#include <utility>

#include "dagcut/selectors/repertoire.hpp"

namespace dagcut {
namespace {

Backend op_set_backend(const OperatorSet& operators) {
  Backend backend{.name = "ops",
                  .description = "Offloads a set of operators",
                  .attributes = {{"options", std::vector<std::string>{}}},
                  .operators = operators.names};
  backend.add<RepertoireProperty>("ops", Repertoire{.operators = operators}, Grouping::fewest);
  return backend;
}

}  // namespace

Backend only_operators(std::vector<std::string> names) {
  return op_set_backend({.names = std::move(names)});
}

Backend all_operators_except(std::vector<std::string> names) {
  return op_set_backend({.names = std::move(names), .all_but = true});
}

}  // namespace dagcut
