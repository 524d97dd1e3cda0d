# The calls in dagcut/c/library.h and edges.h. They become libdagcut-c.so, which exports nothing else.
c_sources = files('edges.cpp', 'library.cpp')
c_exports = meson.current_source_dir() / 'exports.map'
