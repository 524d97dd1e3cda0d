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

onednn_needs = [
  dependency(
    'dnnl',
    method: 'cmake',
    modules: 'DNNL::dnnl',
    version: '>=3.13',
    include_type: 'system',
    required: get_option('onednn'),
  ),
  dependency('openmp', required: get_option('onednn')),
  dependency('libxxhash', version: '>=0.8', include_type: 'system', required: get_option('onednn')),
]
if onednn_needs[0].found() and onednn_needs[1].found() and onednn_needs[2].found()
  onednn_needs += declare_dependency(
    compile_args: '-DDAGCUT_RELEASE="@0@"'.format(meson.project_version()),
  )
  onednn_sources = files(
    'onednn/attention.cpp',
    'onednn/builder.cpp',
    'onednn/call.cpp',
    'onednn/chain.cpp',
    'onednn/element_rules.cpp',
    'onednn/plugin.cpp',
    'onednn/primitives.cpp',
    'onednn/product_rules.cpp',
    'onednn/program.cpp',
    'onednn/rules.cpp',
    'onednn/selection.cpp',
    'onednn/special_values.cpp',
    'onednn/tensor_rules.cpp',
    'onednn/winograd.cpp',
  )
  shipped_plugins += {'onednn': [onednn_sources, onednn_needs]}
endif
