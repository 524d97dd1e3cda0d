sources += files(
  'format.cpp',
  'registry.cpp',
)
