core_sources += files(
  'array.cpp',
  'files.cpp',
  'text.cpp',
)
