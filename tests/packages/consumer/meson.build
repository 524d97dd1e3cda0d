project('consumer', ['c', 'cpp'], meson_version: '>=1.12', default_options: 'cpp_std=c++23')

core = dependency('dagcut-core', fallback: 'dagcut')
executable('adjacency_list', 'adjacency_list.cpp', dependencies: core)
executable('dsp', 'dsp_main.cpp', dependencies: dependency('dagcut'))
executable('release', 'release.c', dependencies: dependency('dagcut-c'))
