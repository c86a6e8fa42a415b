foreach file : [
  '__init__.py',
  'branch.py',
  'builtins.py',
  'compiled.py',
  'conversion.py',
  'executable.py',
  'flow.py',
  'forms.py',
  'functions.py',
  'gradients.py',
  'graph_loop.py',
  'journal.py',
  'linked.py',
  'lists.py',
  'loops.py',
  'printing.py',
  'questions.py', 'results.py', 'syntax.py', 'rewrite.py',
  'sequences.py',
  'signature.py',
  'snapshot.py',
  'state.py',
  'static.py',
  'variables.py',
]
  fs.copyfile(file)
  python.install_sources(file, subdir: 'anfora/_convert')
endforeach
