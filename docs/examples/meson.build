# The code of docs/write-a-backend.md. tests/e2e runs it.
executable('dsp', 'dsp_main.cpp', dependencies: dagcut_dep, override_options: test_options)

# The code of docs/own-ir.md.
foreach name : ['adjacency_list', 'pointer_ir']
  executable(name, name + '.cpp', dependencies: dagcut_core_dep, override_options: test_options)
endforeach
