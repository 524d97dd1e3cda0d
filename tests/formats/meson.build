if has_archive
  suites += {
    'formats': [
      files(
        'archive_test.cpp',
        'binary_test.cpp',
        'graph_files_test.cpp',
      ),
      [dagcut_dep, stored_files],
    ],
  }
endif
