ort_modules = ['__init__.py', 'comparison.py', 'journal.py', 'provider.py', 'sessions.py']
python.install_sources(ort_modules, subdir: 'dagcut/ort')
foreach module : ort_modules
  package += import('fs').copyfile(module)
endforeach
