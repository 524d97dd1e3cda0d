# Each name becomes build/tests/bench/<name>, from <name>.cpp. ./dev bench builds them.
benchmark_programs = {
  'core': dagcut_core_dep,
  'floor': [],
}

if toml.found()
  benchmark_programs += {'selectors': dagcut_dep}
endif

if has_archive and onnx.found() and protobuf.found()
  benchmark_programs += {'formats': [dagcut_dep, onnx, protobuf]}
endif

programs = []
foreach name, dependencies : benchmark_programs
  programs += executable(name, name + '.cpp', dependencies: dependencies, build_by_default: false)
endforeach
alias_target('benchmarks', programs)
