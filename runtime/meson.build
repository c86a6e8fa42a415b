engine_sources += files('control.c', 'cpu.c', 'executor.c', 'interpreter.c', 'loop.c')
