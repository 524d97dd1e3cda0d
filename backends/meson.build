core_sources += files(
  'fusion/fusion.cpp',
  'in_place/in_place.cpp',
  'op_set/op_set.cpp',
)

toml = dependency(
  'tomlplusplus',
  method: 'cmake',
  modules: 'tomlplusplus::tomlplusplus',
  version: '>=3.3',
  include_type: 'system',
  required: get_option('toml'),
)
if toml.found()
  libraries += toml
  features += '-DDAGCUT_HAS_TOML'
  sources += files(
    'file/conditions.cpp',
    'file/costs.cpp',
    'file/file.cpp',
    'file/setting.cpp',
    'file/toml.cpp',
  )
endif

shipped_plugins += {
  'c_codegen': [
    files('c_codegen/c_codegen.cpp', 'c_codegen/machine_code.cpp', 'c_codegen/source.cpp'),
    dependency('dl'),
  ],
}
