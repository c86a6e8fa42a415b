foreach file : [
  '__init__.py', '_activations.py', '_attention.py', '_dense.py', '_images.py', '_losses.py',
  '_module.py', '_normalization.py', '_recurrent.py', 'functional.py',
]
  fs.copyfile(file)
  python.install_sources(file, subdir: 'anfora/nn')
endforeach
