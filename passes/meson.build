engine_sources += files(
  'arena.c', 'captures.c', 'fuse_elementwise.c', 'schedule.c',
  'cse.c', 'dce.c', 'driver.c', 'execute.c', 'fold_batchnorm.c', 'fold_constants.c',
  'fuse_epilogue.c', 'inline.c', 'layout.c', 'memory_alloc.c', 'parse.c', 'simplify.c',
  'specialize.c', 'table.c',
)
engine_sources += files(
  'conditions.c', 'dispatch.c', 'fuse_patterns.c', 'merge_linear.c', 'simplify_shapes.c',
)
