engine_sources += files(
  'control.c', 'eager.c', 'executor.c', 'foresight.c', 'interpreter.c', 'loop.c', 'tape.c',
)
subdir('cpu')
subdir('cuda')
