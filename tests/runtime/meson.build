suites += {'runtime': [files('check_backend_test.cpp', 'plugin_test.cpp'), dagcut_dep]}
