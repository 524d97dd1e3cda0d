# The calls in dagcut/c/ for C programs. They become libdagcut-c.so, which exports nothing else.
c_sources = files('edges.cpp', 'library.cpp')
if has_archive
  c_sources += files('columns.cpp')
endif
c_exports = meson.current_source_dir() / 'exports.map'
