sources += files(
  'graph_loans.cpp',
  'plugin.cpp',
  'plugin_compiler.cpp',
  'plugin_property.cpp',
  'plugin_selector.cpp',
  'shipped.cpp',
)
libraries += dependency('dl')

if has_archive
  sources += files('cache.cpp', 'cache_folder.cpp', 'cache_key.cpp')
  sources += files('bisection.cpp', 'compile.cpp')
  sources += files('executable.cpp', 'program.cpp', 'saved_program.cpp', 'specialise.cpp')
endif
