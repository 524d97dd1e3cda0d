sources += files('inputs.cpp', 'load_backend.cpp', 'options.cpp')

if has_archive
  sources += files(
    'explain.cpp',
    'job.cpp',
    'overview.cpp',
    'plan_file.cpp',
    'warnings.cpp',
  )
endif
