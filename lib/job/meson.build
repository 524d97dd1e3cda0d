if has_archive
  sources += files('plan_file.cpp')
endif
