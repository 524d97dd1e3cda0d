#include "module.hpp"

NB_MODULE(_native, module) {
  using namespace dagcut::python;
  module.attr("__version__") = DAGCUT_VERSION;
  nb::set_leak_warnings(false);  // Users may keep results until the interpreter exits.
  translate_errors();
  bind_views(module);
  bind_backends(module);
  bind_jobs(module);
  bind_analysis(module);
  bind_edges(module);
}
