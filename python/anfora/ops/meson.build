foreach file : [
  '__init__.py', '_activations.py', '_creation.py', '_elementwise.py', '_logic.py', '_picking.py',
  '_reductions.py', '_shapes.py',
]
  fs.copyfile(file)
  python.install_sources(file, subdir: 'anfora/ops')
endforeach
