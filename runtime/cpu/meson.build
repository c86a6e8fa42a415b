engine_sources += files(
  'attention.c', 'axes.c', 'backend.c', 'custom.c', 'images.c', 'map.c', 'product.c',
)
