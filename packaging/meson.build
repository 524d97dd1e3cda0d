# How other builds find dagcut: as a subproject, through pkg-config and through CMake.

meson.override_dependency('dagcut-core', dagcut_core_dep)
meson.override_dependency('dagcut', dagcut_dep)
meson.override_dependency(
  'dagcut-c',
  declare_dependency(include_directories: public_headers, link_with: c_library),
)

pkgconfig = import('pkgconfig')
pkgconfig.generate(core_library, description: 'Graphs, partitioning and selectors')
pkgconfig.generate(full_library, description: 'Partitions dataflow graphs, in files or in memory')
# Naming the library by its flags keeps what is linked into it out of its requirements.
pkgconfig.generate(
  name: 'dagcut-c',
  description: 'The C interface to dagcut',
  libraries: ['-L${libdir}', '-ldagcut-c'],
)

cmake_folder = get_option('libdir') / 'cmake/dagcut'
install_data('dagcut-config.cmake', install_dir: cmake_folder, install_tag: 'devel')
install_data(
  configure_file(
    input: 'dagcut-config-version.cmake.in',
    output: '@BASENAME@',
    configuration: {'version': meson.project_version()},
  ),
  install_dir: cmake_folder,
  install_tag: 'devel',
)
