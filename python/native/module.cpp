#include "module.hpp"

NB_MODULE(_native, module) {
  using namespace dagcut::python;
  module.attr("__version__") = DAGCUT_VERSION;
  translate_errors();
}
