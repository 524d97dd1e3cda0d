sources += files('load_backend.cpp')

if has_archive
  sources += files(
    'explain.cpp',
    'job.cpp',
  'warnings.cpp',
    'overview.cpp',
    'plan_file.cpp',
  )
endif
