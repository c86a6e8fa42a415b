engine_sources += files('compute.c', 'module.c', 'program.c', 'transform.c')
subdir('quantize')
