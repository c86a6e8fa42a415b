engine_sources += files('compute.c', 'program.c', 'transform.c')
