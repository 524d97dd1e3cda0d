sources += files(
  'format.cpp',
  'registry.cpp',
)

subdir('onnx')
