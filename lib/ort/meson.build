# The ONNX Runtime execution provider. It takes ONNX Runtime's headers, and links nothing of it.
wanted = get_option('ort').require(
  has_archive and has_onnx,
  error_message: 'the ONNX Runtime provider needs -Djson and -Donnx',
)
onnxruntime = dependency(
  'onnxruntime',
  method: 'cmake',
  modules: 'onnxruntime::onnxruntime',
  version: '>=1.24',
  include_type: 'system',
  required: wanted,
)
if not onnxruntime.found()
  subdir_done()
endif

ort_exports = meson.current_source_dir() / 'exports.map'
ort_provider = static_library(
  'dagcut-provider',
  'context_node.cpp',
  'factory.cpp',
  'fused_node.cpp',
  'import.cpp',
  'journal.cpp',
  'provider.cpp',
  'settings.cpp',
  cpp_pch: meson.project_source_root() / standard_headers,
  cpp_args: '-DDAGCUT_RELEASE="@0@"'.format(meson.project_version()),
  include_directories: private_headers,
  dependencies: [
    dagcut_dep,
    onnx,
    protobuf,
    onnxruntime.partial_dependency(compile_args: true, includes: true),
  ],
  gnu_symbol_visibility: 'inlineshidden',
)
ort_library = {
  'link_whole': ort_provider,
  # Protobuf cannot be unloaded.
  'link_args': ['-Wl,--version-script=' + ort_exports, '-Wl,-z,nodelete'],
  'link_depends': ort_exports,
  'install': true,
} + finds_plugins
shared_library('dagcut-ort', kwargs: ort_library)
