core_sources += files(
  'array.cpp',
  'files.cpp',
  'interruption.cpp',
  'text.cpp',
)
