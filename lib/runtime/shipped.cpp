#include "dagcut/runtime/shipped.hpp"

#include <initializer_list>

#include "dagcut/runtime/plugin.hpp"

#include "shipped_plugins.h"

const bool dagcut_backend_shipped_plugins = [] {
  for (const char* name : std::initializer_list<const char*>{DAGCUT_SHIPPED_PLUGINS}) {
    dagcut::register_backend(name, [name] { return dagcut::load_shipped_plugin(name); });
  }
  return true;
}();
