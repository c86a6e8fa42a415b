foreach file : [
  '__init__.py', 'branch.py', 'compiled.py', 'conversion.py', 'flow.py', 'functions.py',
  'rewrite.py', 'signature.py', 'snapshot.py', 'static.py',
]
  fs.copyfile(file)
  python.install_sources(file, subdir: 'anfora/_convert')
endforeach
