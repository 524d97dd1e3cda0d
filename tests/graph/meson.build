suites += {
  'graph': [
    files(
      'builder_test.cpp',
      'values_test.cpp',
    ),
    dagcut_core_dep,
  ],
}
