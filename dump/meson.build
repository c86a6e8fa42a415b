engine_sources += files('text/literals.c', 'text/parse.c', 'text/print.c', 'text/scanner.c')
engine_sources += files(
  'dot/canvas.c', 'dot/dot.c', 'dot/escape.c', 'dot/frame.c', 'dot/label.c', 'dot/sketch.c',
)
engine_deps += dependency('libcgraph', include_type: 'system')
