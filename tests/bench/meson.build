# Each name becomes build/tests/bench/<name>, from <name>.cpp. ./dev bench builds them.
benchmark_programs = {
  'core': dagcut_core_dep,
  'edge_list': [dagcut_core_dep, declare_dependency(link_with: c_library)],
  'explain': dagcut_dep,
  'floor': [],
  'plugin': dagcut_dep,
}

if toml.found()
  benchmark_programs += {'selectors': dagcut_dep}
endif

if has_archive and onnx.found() and protobuf.found()
  benchmark_programs += {
    'formats': [dagcut_dep, onnx, protobuf],
    'libonnx': [onnx, protobuf],
    'pack': dagcut_dep,
  }
endif

programs = [executable('measure', 'measure.c', c_args: '-D_DEFAULT_SOURCE', build_by_default: false)]
foreach name, dependencies : benchmark_programs
  programs += executable(name, name + '.cpp', dependencies: dependencies, build_by_default: false)
endforeach
programs += shared_module(
  'twins_in_c',
  'twins.c',
  name_prefix: '',
  include_directories: public_headers,
  build_by_default: false,
)
programs += shared_module(
  'twins_in_cpp',
  'twins.cpp',
  name_prefix: '',
  dependencies: dagcut_core_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: export_c_only,
  build_by_default: false,
)
alias_target('benchmarks', programs)
