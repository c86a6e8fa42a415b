engine_sources += files('program.c')
