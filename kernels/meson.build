engine_sources += files(
  'reference/conv.c', 'reference/map.c', 'reference/matmul.c', 'reference/move.c',
  'reference/normalize.c', 'reference/pool.c', 'reference/reduce.c', 'reference/walk.c',
)
