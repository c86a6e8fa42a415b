engine_sources += files('text/literals.c', 'text/parse.c', 'text/print.c', 'text/scanner.c')
