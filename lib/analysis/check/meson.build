sources += files(
  'audit.cpp',
  'check_backend.cpp',
  'generator.cpp',
  'signatures.cpp',
  'sketch.cpp',
  'trial.cpp',
)
