engine_sources += files(
  'attrs.c', 'build.c', 'event.c', 'graph.c', 'infer.c', 'propagate.c', 'op.c', 'rewriter.c', 'type.c', 'verify.c',
  'ops/control.c', 'ops/elementwise.c', 'ops/epilogue.c', 'ops/linear.c', 'ops/normalization.c', 'ops/reduction.c',
  'ops/filling.c', 'ops/indexing.c', 'ops/quantization.c', 'ops/resize.c', 'ops/slicing.c',
  'ops/rules.c', 'ops/shape.c', 'ops/window.c',
)
engine_sources += files('path.c', 'pattern.c', 'pattern-parse.c', 'ops/attention.c')
