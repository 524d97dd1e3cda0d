suites += {'analysis': [files('costs_test.cpp', 'explain_test.cpp'), dagcut_dep]}
