engine_sources += files('attention.c', 'backend.c', 'map.c', 'product.c')
