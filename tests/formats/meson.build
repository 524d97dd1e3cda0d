if has_archive
  suites += {
    'formats': [
      files(
        'archive_test.cpp',
        'binary_test.cpp',
        'graph_files_test.cpp',
      ),
      declare_dependency(
        compile_args: '-DDAGCUT_STORED_FILES="@0@"'.format(meson.current_source_dir() / 'stored'),
        dependencies: dagcut_dep,
      ),
    ],
  }
endif
