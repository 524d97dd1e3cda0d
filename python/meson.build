wanted = get_option('python').disable_auto_if(meson.is_subproject()).require(
  has_archive and onnx.found() and protobuf.found(),
  error_message: 'the Python package needs -Djson and -Donnx',
)
python = import('python').find_installation(modules: 'nanobind', pure: false, required: wanted)
if not python.found()
  subdir_done()
endif

nanobind_facts = run_command(
  python,
  '-c', 'import nanobind; print(nanobind.__version__, *nanobind.__path__, sep="\\n")',
  check: true,
).stdout().splitlines()
if nanobind_facts[0].version_compare('<3.1')
  error('the Python package needs nanobind 3.1 or newer, not ' + nanobind_facts[0])
endif

# nanobind ships sources and a CMake recipe. This follows the one in nb_combined.cpp.
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_facts[1] / 'include',
    '-DNB_DOMAIN=dagcut',
    # Debian's pyconfig.h includes from /usr/include, where conda's compiler does not look.
    '-idirafter' + python.get_path('include') / '..',
  ],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind_library = static_library(
  'nanobind',
  nanobind_facts[1] / 'src/nb_combined.cpp',
  cpp_args: [
    '-isystem' + nanobind_facts[1] / 'ext/robin_map/include',
    '-DNB_COMPACT_ASSERTIONS',
    '-fno-strict-aliasing',
  ],
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  override_options: {'warning_level': '0'},
)

native_sources = files(
  'native/analysis.cpp',
  'native/backends.cpp',
  'native/convert.cpp',
  'native/edges.cpp',
  'native/errors.cpp',
  'native/jobs.cpp',
  'native/module.cpp',
  'native/views.cpp',
)

python.install_sources('_dagcut_command.py')
launcher = import('fs').copyfile('_dagcut_command.py')

subdir('dagcut')
