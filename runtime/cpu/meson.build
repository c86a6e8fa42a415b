engine_sources += files(
  'attention.c', 'axes.c', 'backend.c', 'custom.c', 'images.c', 'integer.c', 'integer-product.c',
  'map.c', 'product.c', 'reference.c',
)
