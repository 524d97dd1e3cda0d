project(
  'dagcut',
  ['c', 'cpp'],
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.12',
  default_options: [
    'c_std=c23',
    'cpp_std=c++23',
    'buildtype=custom',
    'optimization=2',
    'debug=false',
    'b_ndebug=true',
    'warning_level=3',
    # With conda's compiler, CMake does not search Debian's lib/<architecture>.
    'libdir=lib',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<16')
  error('dagcut needs GCC 16 or newer; ./dev build sets it up')
endif

# The core builds with Debian 12's Boost and fmt. Everything else asks for the latest releases.
boost = dependency('boost', version: '>=1.74', include_type: 'system')
fmt = dependency('fmt', version: '>=9.1', include_type: 'system')

public_headers = include_directories('include')
private_headers = include_directories('lib')
standard_headers = 'lib/support/pch/standard.hpp'

# The core (graph, partition, selectors) and all the rest. Each folder adds its own files.
core_sources = []
sources = []
libraries = []
features = []
# Backends that are loaded by name: {'name': [sources, dependencies]} becomes libdagcut-<name>.so.
shipped_plugins = {}

subdir('lib')
subdir('selectors')
subdir('backends')

names = []
foreach name : shipped_plugins.keys()
  names += f'"@name@"'
endforeach
configure_file(
  output: 'shipped_plugins.h',
  configuration: {'DAGCUT_SHIPPED_PLUGINS': ', '.join(names)},
)

core_library = static_library(
  'dagcut-core',
  core_sources,
  cpp_pch: standard_headers,
  include_directories: [public_headers, private_headers],
  dependencies: [boost, fmt],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
)
dagcut_core_dep = declare_dependency(
  include_directories: public_headers,
  link_with: core_library,
  dependencies: [boost, fmt],
)

full_library = static_library(
  'dagcut',
  sources,
  cpp_pch: standard_headers,
  cpp_args: features,
  include_directories: private_headers,
  dependencies: [dagcut_core_dep, libraries],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
)
dagcut_dep = declare_dependency(link_with: full_library, dependencies: dagcut_core_dep)

# Keeps all C++ out of a shared library's exported symbols.
export_c_only = ['-Wl,--exclude-libs,ALL', '-Wl,--version-script=' + c_exports]

as_plugin = {'gnu_symbol_visibility': 'hidden', 'link_args': export_c_only}
plugins = {}
foreach name, parts : shipped_plugins
  plugins += {
    name: shared_module(
      'dagcut-' + name,
      parts[0],
      dependencies: [dagcut_core_dep, parts[1]],
      install: true,
      install_tag: 'runtime',
      kwargs: as_plugin,
    ),
  }
endforeach
alias_target('plugins', plugins.values())
# For what loads them, and is installed beside them. The dynamic loader follows these run paths.
finds_plugins = {'build_rpath': meson.project_build_root(), 'install_rpath': '$ORIGIN'}

c_library = shared_library(
  'dagcut-c',
  c_sources,
  cpp_args: [features, '-DDAGCUT_RELEASE="@0@"'.format(meson.project_version())],
  include_directories: private_headers,
  dependencies: dagcut_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: export_c_only,
  link_depends: c_exports,
  soversion: 1,
  install: true,
)

install_subdir('include/dagcut', install_dir: get_option('includedir'), install_tag: 'devel')

subdir('lib/ort')
subdir('tools')
subdir('python')
subdir('packaging')
subdir('tests')
if catch2.found()
  subdir('docs/examples')
endif
