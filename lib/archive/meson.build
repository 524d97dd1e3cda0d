sources += files('json_writer.cpp')

simdjson = dependency(
  'simdjson',
  version: '>=4.6',
  include_type: 'system',
  required: get_option('json'),
)
xxhash = dependency(
  'libxxhash',
  version: '>=0.8',
  include_type: 'system',
  required: get_option('json'),
)
has_archive = simdjson.found() and xxhash.found()
if has_archive
  libraries += [simdjson, xxhash]
  features += '-DDAGCUT_WITH_JSON'
  sources += files(
    'base64.cpp',
    'binary.cpp',
    'graph.cpp',
    'graph_loading.cpp',
    'json.cpp',
    'object_graph.cpp',
    'stored.cpp',
  )
endif
