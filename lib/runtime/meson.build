sources += files('graph_loans.cpp', 'plugin.cpp', 'plugin_property.cpp', 'plugin_selector.cpp')
libraries += dependency('dl')

if has_archive
  sources += files('executable.cpp', 'program.cpp', 'saved_program.cpp', 'specialise.cpp')
endif
