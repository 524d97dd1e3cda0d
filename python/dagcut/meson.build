# This folder of the build is the whole package, so PYTHONPATH=build/python imports it.

modules = [
  '__init__.py',
  '_native.pyi',
  'errors.py',
  'py.typed',
]
python.install_sources(modules, subdir: 'dagcut')

package = [
  python.extension_module(
    '_native',
    native_sources,
    cpp_args: '-DDAGCUT_VERSION="@0@"'.format(meson.project_version()),
    dependencies: [dagcut_dep, nanobind_headers],
    link_with: nanobind_library,
    link_args: '-Wl,--exclude-libs,ALL',
    override_options: {'optimization': 's'},
    subdir: 'dagcut',
    install: true,
  ),
]
foreach module : modules
  package += import('fs').copyfile(module)
endforeach

alias_target('python-package', package)
