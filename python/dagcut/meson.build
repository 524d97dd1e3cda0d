# This folder of the build is the whole package, so PYTHONPATH=build/python imports it.

modules = [
  '__init__.py',
  '__main__.py',
  '_checks.py',
  '_convert.py',
  '_native.pyi',
  '_request.py',
  'backend.py',
  'edges.py',
  'errors.py',
  'explanation.py',
  'jobs.py',
  'limits.py',
  'py.typed',
  'replacement.py',
  'result.py',
  'selector.py',
  'types.py',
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
    install_tag: 'python-runtime',
    kwargs: finds_plugins,
  ),
]
if cli11.found()
  package += executable(
    'dagcut',
    objects: dagcut_command.extract_all_objects(recursive: false),
    dependencies: dagcut_dep,
    install: true,
    install_dir: python.get_install_dir() / 'dagcut',
    install_tag: 'python-runtime',
    kwargs: finds_plugins,
  )
endif
foreach name, plugin : plugins
  package += [
    plugin,
    shared_module(
      'dagcut-' + name,
      objects: plugin.extract_all_objects(recursive: false),
      dependencies: [dagcut_core_dep, shipped_plugins[name][1]],
      install: true,
      install_dir: python.get_install_dir() / 'dagcut',
      install_tag: 'python-runtime',
      kwargs: as_plugin,
    ),
  ]
endforeach
if onnxruntime.found()
  package += shared_library(
    'dagcut-ort',
    install_dir: python.get_install_dir() / 'dagcut',
    install_tag: 'python-runtime',
    kwargs: ort_library,
  )
endif
foreach module : modules
  package += import('fs').copyfile(module)
endforeach
subdir('ort')
subdir('torch')

alias_target('python-package', package, launcher)
