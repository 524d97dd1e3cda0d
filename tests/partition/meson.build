static_backend = static_library(
  'static-backend',
  'static_backend.cpp',
  dependencies: dagcut_core_dep,
  override_options: test_options,
)

suites += {
  'partition': [
    files(
      'hard_cases_test.cpp',
      'limits_test.cpp',
      'own_graph_test.cpp',
      'property_test.cpp',
      'random_graphs_test.cpp',
      'selector_test.cpp',
    ),
    declare_dependency(link_with: static_backend, dependencies: dagcut_core_dep),
  ],
}
