core_sources += files(
  'attributes.cpp',
  'builder.cpp',
  'extract.cpp',
  'fingerprint.cpp',
  'graph.cpp',
  'mirror.cpp',
  'print.cpp',
  'rewriter.cpp',
  'scopes.cpp',
  'tensor.cpp',
  'topological_order.cpp',
  'type.cpp',
)
