if has_archive and has_onnx
  suites += {'threads': [files('threads_test.cpp'), dagcut_dep]}
endif
