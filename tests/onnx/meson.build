if has_onnx and has_archive
  suites += {'onnx': [files('backends_test.cpp'), [dagcut_dep, onnx, protobuf]]}
endif
