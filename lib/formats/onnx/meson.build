onnx = dependency(
  'ONNX',
  method: 'cmake',
  modules: 'ONNX::onnx',
  version: '>=1.22',
  include_type: 'system',
  required: get_option('onnx'),
)
protobuf = dependency('protobuf', version: '>=35', include_type: 'system', required: get_option('onnx'))
has_onnx = onnx.found() and protobuf.found()
if not has_onnx
  subdir_done()
endif

features += '-DDAGCUT_WITH_ONNX'
libraries += [onnx, protobuf]
sources += files(
  'evaluate.cpp',
  'functions.cpp',
  'inference.cpp',
  'input_shapes.cpp',
  'names.cpp',
  'node_fields.cpp',
  'onnx.cpp',
  'preconditions.cpp',
  'prune.cpp',
  'reader.cpp',
  'slots.cpp',
  'stubs.cpp',
  'values.cpp',
  'varints.cpp',
  'writer.cpp',
)
