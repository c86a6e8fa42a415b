engine_sources += files(
  'backend.c',
  'convolution.c',
  'formula.c',
  'indexing.c',
  'launch.c',
  'map.c',
  'moving.c',
  'normalizing.c',
  'places.c',
  'product.c',
  'reducing.c',
  'window.c',
)
