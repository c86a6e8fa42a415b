engine_sources += files(
  'backend.c',
  'formula.c',
  'indexing.c',
  'launch.c',
  'map.c',
  'moving.c',
  'normalizing.c',
  'product.c',
  'reducing.c',
  'window.c',
)
