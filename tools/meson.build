wanted = get_option('command').require(has_archive, error_message: 'the command needs -Djson')
cli11 = dependency('CLI11', version: '>=2.7', include_type: 'system', required: wanted)
if not cli11.found()
  subdir_done()
endif

dagcut_command = executable(
  'dagcut',
  'arguments.cpp',
  'commands.cpp',
  'main.cpp',
  'progress_line.cpp',
  cpp_args: '-DDAGCUT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [cli11, dagcut_dep],
  build_rpath: finds_plugins['build_rpath'],
  install_rpath: '$ORIGIN' / import('fs').relative_to(
    get_option('prefix') / get_option('libdir'),
    get_option('prefix') / get_option('bindir'),
  ),
  install: true,
)
