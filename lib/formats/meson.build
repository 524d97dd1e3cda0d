sources += files(
  'format.cpp',
  'registry.cpp',
  'weights_files.cpp',
)

subdir('onnx')

if has_archive
  sources += files(
    'json_format.cpp',
    'metadata.cpp',
    'mindspore/columns.cpp',
    'mindspore/reader.cpp',
    'mindspore/tree.cpp',
    'mindspore/writer.cpp',
    'mxnet/cached_op.cpp',
    'mxnet/format.cpp',
    'mxnet/relays.cpp',
    'mxnet/types_file.cpp',
    'mxnet/walk.cpp',
    'native/native.cpp',
    'nnvm/attributes.cpp',
    'nnvm/defaults.cpp',
    'nnvm/listing.cpp',
    'nnvm/reader.cpp',
    'nnvm/relabel.cpp',
    'nnvm/variables.cpp',
    'nnvm/writer.cpp',
    'parts.cpp',
    'split.cpp',
    'tvm/executor.cpp',
    'tvm/objects.cpp',
  )
endif
