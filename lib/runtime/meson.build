sources += files('graph_loans.cpp', 'plugin.cpp', 'plugin_property.cpp', 'plugin_selector.cpp')
libraries += dependency('dl')
