torch_modules = [
  '__init__.py',
  '_behaviour.py',
  '_calls.py',
  '_catalogue.py',
  '_effects.py',
  '_indexed.py',
  '_quantised.py',
  'compiling.py',
  'fusing.py',
  'partitioner.py',
  'planning.py',
  'tagging.py',
]
python.install_sources(torch_modules, subdir: 'dagcut/torch')
foreach module : torch_modules
  package += import('fs').copyfile(module)
endforeach
