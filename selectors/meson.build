core_sources += files(
  'compose.cpp',
  'constraints.cpp',
  'matcher.cpp',
  'numbers.cpp',
  'pattern.cpp',
  'quantised_constraints.cpp',
  'quantised_units.cpp',
  'repertoire.cpp',
  'rulebook.cpp',
  'tiling.cpp',
  'variant_index.cpp',
  'variants.cpp',
)
