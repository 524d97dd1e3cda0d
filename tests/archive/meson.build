if has_archive
  suites += {'archive': [files('archive_test.cpp'), dagcut_dep]}
endif
