# The code of docs/write-a-backend.md. tests/e2e runs it.
executable('dsp', 'dsp_main.cpp', dependencies: dagcut_dep, override_options: test_options)
