catch2 = dependency(
  'catch2-with-main',
  version: '>=3.16',
  include_type: 'system',
  required: get_option('tests').disable_auto_if(meson.is_subproject()),
)
if not catch2.found()
  subdir_done()
endif

# Tests compile much faster unoptimised, and the library under them is optimised still.
test_options = {'optimization': '0', 'b_ndebug': 'false'}

testing_library = static_library(
  'testing',
  'support/notation.cpp',
  dependencies: dagcut_core_dep,
  override_options: test_options,
)
testing_dep = declare_dependency(
  include_directories: include_directories('.'),
  link_with: testing_library,
  dependencies: catch2,
)

stored_files = declare_dependency(
  compile_args: '-DDAGCUT_STORED_FILES="@0@"'.format(meson.current_source_dir() / 'formats/stored'),
)

# Each folder adds {'name': [sources, dependencies]}, which becomes tests/test-<name>.
suites = {}
subdir('graph')
subdir('partition')
subdir('selectors')
subdir('runtime')
subdir('onnx')
subdir('formats')
subdir('analysis')
subdir('threads')

foreach name, suite : suites
  test(
    name,
    executable(
      'test-' + name,
      suite[0],
      cpp_pch: 'support/pch/testing.hpp',
      dependencies: [testing_dep, suite[1]],
      override_options: test_options,
      kwargs: finds_plugins,
    ),
    depends: plugins.values(),
    env: {'DAGCUT_CACHE_DIR': meson.current_build_dir() / 'cache'},
    timeout: 300,
  )
endforeach

test(
  'c-edges',
  executable('c-edges', 'c/edges_test.c', include_directories: public_headers, link_with: c_library),
)

subdir('bench')
subdir('fuzz')
