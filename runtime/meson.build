engine_sources += files(
  'control.c', 'executor.c', 'foresight.c', 'interpreter.c', 'loop.c',
  'cpu/attention.c', 'cpu/backend.c', 'cpu/map.c', 'cpu/product.c',
)
