engine_sources += files('control.c', 'executor.c', 'interpreter.c', 'loop.c')
engine_sources += files('cpu/attention.c', 'cpu/backend.c', 'cpu/map.c', 'cpu/product.c')
