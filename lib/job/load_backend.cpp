#include "dagcut/job/load_backend.hpp"

#include "dagcut/backends/built_in.hpp"
#include "dagcut/backends/file.hpp"
#include "dagcut/formats/format.hpp"
#include "dagcut/partition/registry.hpp"
#include "dagcut/runtime/plugin.hpp"
#include "dagcut/runtime/shipped.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

// No backend's name has a dot or a slash.
bool names_a_file(std::string_view name) { return name.find_first_of("./") != name.npos; }

Backend load_backend(const std::string& name) {
  if (has_ending(name, ".toml")) {
#ifdef DAGCUT_HAS_TOML
    return read_backend_file(name);
#else
    throw Error(printable(name) + ": this build cannot read backend files",
                "build it with -Dtoml=enabled");
#endif
  }
  return names_a_file(name) ? load_plugin(name) : make_backend(name);
}

std::vector<BackendListing> list_backends() {
  std::vector<BackendListing> listings;
  for (const std::string& name : backend_names()) {
    try {
      const Backend backend = make_backend(name);
      listings.emplace_back(name, backend.description, backend.compiler != nullptr);
    } catch (const Error& error) {
      listings.emplace_back(name, std::string("Not available: ") + error.what());
    }
  }
  return listings;
}

}  // namespace dagcut
