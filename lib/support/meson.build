core_sources += files(
  'array.cpp',
  'files.cpp',
  'interruption.cpp',
  'pages.cpp',
  'progress.cpp',
  'text.cpp',
)
