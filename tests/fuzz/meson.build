# ./dev fuzz builds this, with clang. Other builds list it only so that clang-tidy gets its flags.
if has_archive and has_onnx and toml.found()
  executable(
    'fuzz',
    'entry.cpp',
    'mutations.cpp',
    'targets.cpp',
    dependencies: [dagcut_dep, onnx, protobuf],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
