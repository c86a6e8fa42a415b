engine_sources += files(
  'conv.c', 'conv_transpose.c', 'index.c', 'lanes.c', 'map.c', 'matmul.c', 'move.c', 'normalize.c',
  'order.c', 'pool.c',
  'pool_gradient.c', 'quantize.c', 'reduce.c', 'resize.c', 'walk.c',
)
