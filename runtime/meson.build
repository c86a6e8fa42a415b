engine_sources += files('cpu.c', 'executor.c', 'interpreter.c')
