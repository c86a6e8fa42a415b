foreach file : [
  '__init__.py',
  '_blame.py',
  '_compare.py',
  '_comparison.py',
  '_eager.py',
  '_outcome.py',
  '_profile.py',
  '_replay.py',
  '_state.py',
]
  fs.copyfile(file)
  python.install_sources(file, subdir: 'anfora/debug')
endforeach
