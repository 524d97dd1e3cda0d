sources += files(
  'accounts.cpp',
  'advice.cpp',
  'costs.cpp',
  'effort.cpp',
  'explanation.cpp',
  'json.cpp',
  'paths.cpp',
  'skipped.cpp',
  'text.cpp',
  'report/dot.cpp',
  'report/html.cpp',
)

subdir('check')
