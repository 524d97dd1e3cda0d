# The code of docs/write-a-backend.md. tests/e2e runs it.
executable('dsp', 'dsp_main.cpp', dependencies: dagcut_dep, override_options: test_options)

# The code of docs/own-ir.md and docs/pass.md.
foreach name : ['adjacency_list', 'pointer_ir', 'run_pass']
  executable(name, name + '.cpp', dependencies: dagcut_core_dep, override_options: test_options)
endforeach

# The code of docs/plugins.md. The tests also build the C one against the installed headers.
shared_module(
  'dsp_plugin',
  'dsp_plugin.cpp',
  name_prefix: '',
  dependencies: dagcut_core_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: export_c_only,
  override_options: test_options,
)
shared_module('vpu_plugin', 'vpu_plugin.c', name_prefix: '', include_directories: public_headers)

# The C code of docs/own-ir.md.
executable('edge_list', 'edge_list.c', include_directories: public_headers, link_with: c_library)

if onnxruntime.found()
  executable('ort_session', 'ort_session.cpp', dependencies: onnxruntime, override_options: test_options)
endif
