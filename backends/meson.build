core_sources += files('op_set/op_set.cpp')
