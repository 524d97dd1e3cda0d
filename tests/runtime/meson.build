runtime_tests = files('check_backend_test.cpp', 'plugin_test.cpp')
if has_archive
  runtime_tests += files('compile_test.cpp', 'executable_test.cpp')
endif
suites += {'runtime': [runtime_tests, [dagcut_dep, stored_files]]}

shared_module(
  'toy',
  'toy.c',
  name_prefix: '',
  include_directories: public_headers,
  dependencies: cpp.find_library('m'),
)
