suites += {'selectors': [files('pattern_test.cpp', 'selectors_test.cpp'), dagcut_core_dep]}
if toml.found()
  suites += {'backend-files': [files('backend_file_test.cpp'), dagcut_dep]}
endif
