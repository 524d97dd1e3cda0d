#include "dagcut/job/load_backend.hpp"

#include "dagcut/partition/registry.hpp"

namespace dagcut {

Backend load_backend(const std::string& name) { return make_backend(name); }

}  // namespace dagcut
